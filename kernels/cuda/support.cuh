// ---- The kernels around the fused one: the unfused epilogue, and what checking and timing need.
// All of them loop over their work, so any grid will do.

#define FOR_EACH_INDEX(index, count)                                                          \
    for (long long index = blockIdx.x * (long long)blockDim.x + threadIdx.x; index < (count); \
         index += (long long)gridDim.x * blockDim.x)

// The threads of a row cover whole groups, of which the last may reach past its end.
constexpr int ROW_STEP = SECTIONS == 1 && WIDEST_GROUP > 8 ? WIDEST_GROUP : 8;

// A thread's 8 columns of each section, as `epilogue` sees them.
struct Strip {
    static constexpr int PAIRS = 4 * SECTIONS;
    static constexpr bool CLAMP = N % ROW_STEP != 0;

    const Tensors& tensors;
    int batch, row, first_column;
    float acc[PRODUCTS][2 * PAIRS], inputs[INPUTS + 1][2 * PAIRS];
    float outputs[OUTPUTS][MOST_COPIES][2 * PAIRS];

    static DEVICE int pair(int p, int section) { return 4 * section + p; }
    DEVICE int column(int p) const { return first_column + p / 4 * SECTION_N + p % 4 * 2; }
    DEVICE float2 product(int which, int p) const {
        return {acc[which][2 * p], acc[which][2 * p + 1]};
    }
    DEVICE float2 read(int i, int p) const {
        if (input_layout(i).width == 1) return {inputs[i][2 * p], inputs[i][2 * p + 1]};
        return load_pair<CLAMP>(input_layout(i), tensors.in[i],
                                tensors.start_of<false>(i, batch, row), column(p));
    }
    DEVICE longlong2 integers(int i, int p) const {
        return tensors.integers<CLAMP>(i, batch, row, column(p));
    }
    template <int I, int COPY>
    DEVICE void write(int p, float2 pair) {
        outputs[I][COPY][2 * p] = pair.x;
        outputs[I][COPY][2 * p + 1] = pair.y;
    }

    template <int FROM, int TO>
    DEVICE void reduce(Reduction reduction, float (&values)[4]) const {
        float low = FROM <= 2 ? combine(reduction, values[0], values[1]) : values[0];
        float high = FROM <= 2 ? combine(reduction, values[2], values[3]) : values[2];
        if constexpr (TO > 4) {
            constexpr int LANES = TO / 8;
            const unsigned group = ~0u >> (32 - LANES) << (threadIdx.x % 32 & -LANES);
            if (FROM <= 4) low = combine(reduction, low, high);
            for (int bit = FROM > 8 ? FROM / 8 : 1; bit < LANES; bit *= 2)
                low = combine(reduction, low, __shfl_xor_sync(group, low, bit));
            high = low;
        }
        values[0] = values[1] = low;
        values[2] = values[3] = high;
    }

    DEVICE void store_result(Result result, int i, int copy, int section) const {
        const float* values = outputs[i][copy] + 8 * section;
        const float firsts[4] = {values[0], values[2], values[4], values[6]};
        const auto at = [&](int p) {
            return Target{tensors.out[i], M, batch, row, column(pair(p, section)), copy};
        };
        if (result.width == 1)
            store<8>(result, at(0), values);
        else if (result.width == 2)
            store<4>(result, at(0), firsts);
        else
            for (int p = 0; p < 4; p += 2) store_pair(result, at(p), {firsts[p]});
    }
};

// The products lie one after the other. With WIDE, they and the results are float32.
template <class Math, bool WIDE>
DEVICE void run_epilogue(const void* products, const Tensors& tensors) {
    constexpr int RUNS = (N / SECTIONS + ROW_STEP - 1) / ROW_STEP * ROW_STEP / 8,
                  HEAD_RUNS = SECTIONS == 1 ? RUNS : SECTION_N / 8;
    const Layout layout{WIDE ? F32 : PRODUCT, 1, 0, {}, {1}, N % 8 == 0 ? 8 : 1};
    FOR_EACH_INDEX(index, (long long)BATCH * M * RUNS) {
        const long long line = index / RUNS;
        const int run = index % RUNS;
        const int column = (run / HEAD_RUNS * HEAD_RUNS * SECTIONS + run % HEAD_RUNS) * 8;
        Strip strip{tensors, int(line / M), int(line % M), column};
#pragma unroll
        for (int section = 0; section < SECTIONS; ++section) {
            const int first = strip.column(4 * section);
#pragma unroll
            for (int i = 0; i < PRODUCTS; ++i)
                load<8, Strip::CLAMP>(layout, products, ((long long)i * BATCH * M + line) * N,
                                      first, strip.acc[i] + 8 * section);
#pragma unroll
            for (int i = 0; i < INPUTS; ++i)
                if (input_layout(i).width == 1 && !is_wide_integer(input_layout(i).type))
                    load<8, Strip::CLAMP>(input_layout(i), tensors.in[i],
                                          tensors.start_of<false>(i, strip.batch, strip.row), first,
                                          strip.inputs[i] + 8 * section);
        }
        epilogue<Math>(strip);
#pragma unroll
        for (int j = 0; j < OUTPUTS * MOST_COPIES * SECTIONS; ++j) {
            const int i = j / SECTIONS / MOST_COPIES, copy = j / SECTIONS % MOST_COPIES;
            Result result = result_layout(i);
            if (WIDE) result.type = F32;
            if (is_computed(result, copy)) strip.store_result(result, i, copy, j % SECTIONS);
        }
    }
}

extern "C" __global__ void separate_epilogue(const void* product, const Tensors tensors) {
    run_epilogue<ChosenMath, false>(product, tensors);
}

extern "C" __global__ void reference_epilogue(const void* product, const Tensors tensors) {
    run_epilogue<ExactMath, true>(product, tensors);
}

// Normal values, from SplitMix64 and the Box-Muller transform; for BOOL, a fair coin.
// Wide integers may be indices, so they are drawn evenly from below `scale`.
extern "C" __global__ void fill_random(void* data, Type type, long long count, float scale,
                                       int seed) {
    FOR_EACH_INDEX(index, count) {
        unsigned long long bits = (index + 1 + ((long long)seed << 44)) * 0x9E3779B97F4A7C15ull;
        bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9ull;
        bits = (bits ^ bits >> 27) * 0x94D049BB133111EBull;
        bits ^= bits >> 31;
        if (is_wide_integer(type)) {
            const Integer value = bits % Integer(scale);
            for (int i = 0; i < bytes_of(type); ++i)
                ((char*)data)[index * bytes_of(type) + i] = value >> 8 * i;
            continue;
        }
        const float radius = sqrtf(-2.0f * logf(((bits >> 40) + 1) * 0x1p-24f));
        float value = scale * radius * cospif((bits & 0xFFFFFF) * 0x1p-23f);
        if (type == BOOL) value = value > 0;
        write_run<1>(type, data, index, &value);
    }
}

// A matrix of fp8, or of float32 scales. Each of its elements stands for `rows` x `columns`.
struct Plane {
    const void* start;
    long long type, row_stride, column_stride, rows, columns;

    DEVICE float at(long long row, long long column) const {
        float value = 1;
        if (start)
            read_run<1>(Type(type), start,
                        row / rows * row_stride + column / columns * column_stride, &value);
        return value;
    }
};

// Writes the elementwise product of two, from `first_row` on, in rows of `pitch`.
extern "C" __global__ void widen(float* to, long long rows, long long columns, long long pitch,
                                 Plane values, Plane scales, long long first_row) {
    FOR_EACH_INDEX(index, rows * columns) {
        const long long row = index / columns, column = index % columns;
        to[row * pitch + column] = values.at(row, column) * scales.at(first_row + row, column);
    }
}

struct Errors {
    double reference_squares, fused_squares, unfused_squares, outliers;
};

// An outlier is off by more than the unfused result explains and, if it is a float, by over 1/64
// of the reference plus `typical`.
extern "C" __global__ void compare(const void* fused, const void* unfused, const float* reference,
                                   Type type, long long count, float typical, Errors* total) {
    const float largest = type == F16    ? 65504.0f
                          : type == E4M3 ? 448.0f
                          : type == E5M2 ? 57344.0f
                                         : 0x1.fep127f;
    const bool whole = type == U8 || type == I8 || is_wide_integer(type);
    double sums[4] = {};
    FOR_EACH_INDEX(index, count) {
        float got, usual;
        read_run<1>(type, fused, index, &got);
        read_run<1>(type, unfused, index, &usual);
        if (type == BOOL) got = ((const unsigned char*)fused)[index];  // shows an unwritten byte
        float want = whole ? rounded(type, reference[index])
                           : minimum(maximum(reference[index], -largest), largest);
        if (type == I32 || type == U32) {  // the reference has their bits too
            got = ((const int*)fused)[index];
            usual = ((const int*)unfused)[index];
            want = ((const int*)reference)[index];
        }
        const double error = fabs((double)minimum(maximum(got, -largest), largest) - want);
        const double usual_error = isfinite(usual) ? fabs((double)usual - want) : 0;
        if (isnan(error)) {
            sums[3] += isnan(got) != isnan(want);
            continue;
        }
        sums[3] += error > 2.5 * usual_error + (whole ? 0 : fabs((double)want) + typical) / 64;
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
