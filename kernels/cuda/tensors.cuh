// ---- Reading and writing the epilogue's tensors, each seen as BATCH x M x N.

struct Tensors {
    const void* in[INPUTS + 1];  // C++ has no empty array
    void* out[OUTPUTS];
};

// Two 16-bit floats in one register, `low` at the lower address.
DEVICE unsigned pack(Type type, float low, float high) {
    unsigned bits;
    if (type == BF16)
        asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(bits) : "f"(high), "f"(low));
    else
        asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(bits) : "f"(high), "f"(low));
    return bits;
}

DEVICE float widen(Type type, unsigned short bits) {
    if (type == BF16) return __uint_as_float(unsigned(bits) << 16);
    float x;
    asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(bits));
    return x;
}

DEVICE float rounded(Type type, float x) { return widen(type, pack(type, x, 0.0f)); }

DEVICE int bytes_of(Type type) { return type == F32 ? 4 : type == BOOL ? 1 : 2; }

template <class T, int COUNT>
struct alignas(sizeof(T) * COUNT < 16 ? sizeof(T) * COUNT : 16) Run {
    T at[COUNT];
};

// `index` must be a multiple of COUNT.
template <int COUNT>
DEVICE void read_run(Type type, const void* base, long long index, float* values) {
    if (type == F32) {
        const auto run = *(const Run<float, COUNT>*)((const float*)base + index);
        for (int i = 0; i < COUNT; ++i) values[i] = run.at[i];
    } else if (type == BOOL) {
        const auto run = *(const Run<char, COUNT>*)((const char*)base + index);
        for (int i = 0; i < COUNT; ++i) values[i] = run.at[i] != 0;
    } else {
        const auto run = *(const Run<unsigned short, COUNT>*)((const unsigned short*)base + index);
        for (int i = 0; i < COUNT; ++i) values[i] = widen(type, run.at[i]);
    }
}

template <int COUNT>
DEVICE void write_run(Type type, void* base, long long index, const float* values) {
    if (type == F32) {
        Run<float, COUNT> run;
        for (int i = 0; i < COUNT; ++i) run.at[i] = values[i];
        *(Run<float, COUNT>*)((float*)base + index) = run;
    } else if (type == BOOL) {
        Run<char, COUNT> run;
        for (int i = 0; i < COUNT; ++i) run.at[i] = values[i] != 0;
        *(Run<char, COUNT>*)((char*)base + index) = run;
    } else if constexpr (COUNT == 1) {
        ((unsigned short*)base)[index] = pack(type, values[0], 0.0f);
    } else {
        Run<unsigned, COUNT / 2> run;
        for (int i = 0; i < COUNT / 2; ++i)
            run.at[i] = pack(type, values[2 * i], values[2 * i + 1]);
        *(Run<unsigned, COUNT / 2>*)((unsigned short*)base + index) = run;
    }
}

// Reads COUNT columns. With CLAMP, places past the edge read the edge, for results that are
// dropped.
template <int COUNT, bool CLAMP>
DEVICE void load(Layout layout, const void* base, int batch, int row, int column, float* values) {
    const long long start =
        batch * layout.batch_stride + (CLAMP ? min(row, M - 1) : row) * layout.row_stride;
    if (layout.access_width >= COUNT) {
        read_run<COUNT>(layout.type, base, start + (CLAMP ? min(column, N - COUNT) : column),
                        values);
        return;
    }
#pragma unroll
    for (int i = 0; i < COUNT; ++i)
        read_run<1>(layout.type, base,
                    start + (CLAMP ? min(column + i, N - 1) : column + i) * layout.column_stride,
                    values + i);
}

// Writes COUNT columns of a row-major result, as far as they are inside it.
template <int COUNT>
DEVICE void store(Type type, void* base, int batch, int row, int column, const float* values) {
    if (row >= M || column >= N) return;
    const long long index = ((long long)batch * M + row) * N + column;
    if (N % COUNT == 0) return write_run<COUNT>(type, base, index, values);
#pragma unroll
    for (int i = 0; i < COUNT; ++i)
        if (column + i < N) write_run<1>(type, base, index + i, values + i);
}
