// ---- The kernels around the fused one: the unfused epilogue, and what checking and timing need.
// All of them loop over their work, so any grid will do.

#define FOR_EACH_INDEX(index, count)                                                          \
    for (long long index = blockIdx.x * (long long)blockDim.x + threadIdx.x; index < (count); \
         index += (long long)gridDim.x * blockDim.x)

// A thread takes 8 columns. With WIDE, the product and the results are float32.
template <class Math, bool WIDE>
DEVICE void run_epilogue(const void* product, const Tensors& tensors) {
    constexpr int RUNS = (N + 7) / 8;
    const Layout layout{WIDE ? F32 : OPERAND, (long long)M * N, N, 1, N % 8 == 0 ? 8 : 1};
    FOR_EACH_INDEX(index, (long long)BATCH * M * RUNS) {
        const int batch = index / RUNS / M, row = index / RUNS % M, column = index % RUNS * 8;
        float acc[8], inputs[INPUTS + 1][8], outputs[OUTPUTS][8];
        load<8, N % 8 != 0>(layout, product, batch, row, column, acc);
#pragma unroll
        for (int i = 0; i < INPUTS; ++i)
            load<8, N % 8 != 0>(input_layout(i), tensors.in[i], batch, row, column, inputs[i]);
#pragma unroll
        for (int j = 0; j < 8; ++j) {
            float in[INPUTS + 1], out[OUTPUTS];
            for (int i = 0; i < INPUTS; ++i) in[i] = inputs[i][j];
            epilogue<Math>(acc[j], in, out);
            for (int i = 0; i < OUTPUTS; ++i) outputs[i][j] = out[i];
        }
#pragma unroll
        for (int i = 0; i < OUTPUTS; ++i)
            store<8>(WIDE ? F32 : output_type(i), tensors.out[i], batch, row, column, outputs[i]);
    }
}

extern "C" __global__ void separate_epilogue(const void* product, const Tensors tensors) {
    run_epilogue<ChosenMath, false>(product, tensors);
}

extern "C" __global__ void reference_epilogue(const void* product, const Tensors tensors) {
    run_epilogue<ExactMath, true>(product, tensors);
}

// Copies a matrix of any strides into rows of `pitch` elements, a multiple of 8.
extern "C" __global__ void pack_operand(unsigned short* to, const unsigned short* from, int batches,
                                        int outer, int inner, int pitch, long long batch_stride,
                                        long long outer_stride, long long inner_stride) {
    FOR_EACH_INDEX(index, (long long)batches * outer * (pitch / 8)) {
        const long long line = index / (pitch / 8);
        const int start = index % (pitch / 8) * 8;
        const unsigned short* source =
            from + line / outer * batch_stride + line % outer * outer_stride;
        Run<unsigned short, 8> run;
#pragma unroll
        for (int i = 0; i < 8; ++i)
            run.at[i] = start + i < inner ? source[(start + i) * inner_stride] : 0;
        ((Run<unsigned short, 8>*)to)[index] = run;
    }
}

// Normal values, from SplitMix64 and the Box-Muller transform; for BOOL, a fair coin.
extern "C" __global__ void fill_random(void* data, Type type, long long count, float scale,
                                       int seed) {
    FOR_EACH_INDEX(index, count) {
        unsigned long long bits = (index + 1 + ((long long)seed << 44)) * 0x9E3779B97F4A7C15ull;
        bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9ull;
        bits = (bits ^ bits >> 27) * 0x94D049BB133111EBull;
        bits ^= bits >> 31;
        const float radius = sqrtf(-2.0f * logf(((bits >> 40) + 1) * 0x1p-24f));
        float value = scale * radius * cospif((bits & 0xFFFFFF) * 0x1p-23f);
        if (type == BOOL) value = value > 0;
        write_run<1>(type, data, index, &value);
    }
}

struct Errors {
    double reference_squares, fused_squares, unfused_squares, outliers;
};

// An outlier is off by more than the unfused result explains, and by over 1/64 of the reference
// plus `typical`.
extern "C" __global__ void compare(const void* fused, const void* unfused, const float* reference,
                                   Type type, float typical, Errors* total) {
    const float largest = type == F16 ? 65504.0f : 0x1.fep127f;
    double sums[4] = {};
    FOR_EACH_INDEX(index, (long long)BATCH * M * N) {
        float got, usual;
        read_run<1>(type, fused, index, &got);
        read_run<1>(type, unfused, index, &usual);
        if (type == BOOL) got = ((const unsigned char*)fused)[index];  // shows an unwritten byte
        const float want = minimum(maximum(reference[index], -largest), largest);
        const double error = fabs((double)minimum(maximum(got, -largest), largest) - want);
        const double usual_error = isfinite(usual) ? fabs((double)usual - want) : 0;
        if (isnan(error)) {
            sums[3] += isnan(got) != isnan(want);
            continue;
        }
        sums[3] += error > 2.5 * usual_error + (fabs((double)want) + typical) / 64;
        if (fabsf(want) == largest) continue;
        sums[0] += (double)want * want;
        sums[1] += error * error;
        sums[2] += usual_error * usual_error;
    }
    for (int i = 0; i < 4; ++i) {
        for (int step = 16; step > 0; step /= 2) sums[i] += __shfl_down_sync(~0u, sums[i], step);
        if (threadIdx.x % 32 == 0) atomicAdd(&total->reference_squares + i, sums[i]);
    }
}

// Empties L2 by reading: writing would leave dirty lines for the timed kernel to pay for.
extern "C" __global__ void read_all(uint4* zeros, long long count) {
    unsigned any = 0;
    FOR_EACH_INDEX(index, count) {
        const uint4 value = zeros[index];
        any |= value.x | value.y | value.z | value.w;
    }
    if (any) zeros->x = any;
}
