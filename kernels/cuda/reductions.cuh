// ---- Reductions on a warp's registers. `values` has one value for each of a lane's pairs, laid
// out as in `Fragment`. Each stands for FROM columns or rows, and afterwards for TO of them.

// The columns that the epilogue takes at a time.
constexpr int SPAN = WIDEST_GROUP > 64 ? WIDEST_GROUP : 64;

template <int FROM, int TO, int COUNT>
DEVICE void reduce_along_n(Reduction reduction, float (&values)[COUNT]) {
    constexpr int GROUP = TO > 8 ? TO / 4 : 2, STEP = FROM > 8 ? FROM / 4 : 2;
#pragma unroll
    for (int group = 0; group < 2 * COUNT / GROUP; ++group) {
        float* first = values + group / 2 * GROUP + group % 2;
        float total = first[0];
#pragma unroll
        for (int p = STEP; p < GROUP; p += STEP) total = combine(reduction, total, first[p]);
        if (FROM <= 2) total = combine(reduction, total, __shfl_xor_sync(~0u, total, 1));
        if (FROM <= 4 && TO > 4) total = combine(reduction, total, __shfl_xor_sync(~0u, total, 2));
#pragma unroll
        for (int p = 0; p < GROUP; p += 2) first[p] = total;
    }
}

// Through this the four warps of a slab combine their 16 rows each.
constexpr int EXCHANGING = 4 * CONSUMERS;
__shared__ float exchange[EXCHANGING][TALLEST > 16 ? SPAN / 8 : 1][4];

// Hopper's kernel has its own use for the barriers below 3.
DEVICE void slab_sync() {
    asm volatile("bar.sync %0, 128;" ::"r"(3 + threadIdx.x / 128) : "memory");
}

// The values are WIDTH columns wide.
template <int FROM, int TO, int WIDTH, int COUNT>
DEVICE void reduce_along_m(Reduction reduction, float (&values)[COUNT]) {
    constexpr int STEP = WIDTH > 8 ? WIDTH / 4 : 2;
    constexpr int HALVES = TO > 8 ? 1 : 2;  // rows r and r + 8 are in one group, or in two
#pragma unroll
    for (int j = 0; j < COUNT / STEP * HALVES; ++j) {
        float& total = values[j / HALVES * STEP + j % HALVES];
        if (FROM <= 8 && TO > 8) total = combine(reduction, total, values[j * STEP + 1]);
#pragma unroll
        for (int rows = FROM; rows < TO && rows < 8; rows *= 2)
            total = combine(reduction, total, __shfl_xor_sync(~0u, total, 4 * rows));
    }
    if constexpr (TO > 16) {
        constexpr int WARP_STEP = FROM > 16 ? FROM / 16 : 1;
        const int warp = threadIdx.x / 32 % EXCHANGING, top = warp & -(TO / 16);
#pragma unroll
        for (int j = 0; j < COUNT / STEP; ++j)
            if (threadIdx.x % 32 < 4) exchange[warp][j][threadIdx.x % 4] = values[j * STEP];
        slab_sync();
#pragma unroll
        for (int j = 0; j < COUNT / STEP; ++j) {
            float total = exchange[top][j][threadIdx.x % 4];
#pragma unroll
            for (int other = WARP_STEP; other < TO / 16; other += WARP_STEP)
                total = combine(reduction, total, exchange[top + other][j][threadIdx.x % 4]);
            values[j * STEP] = total;
        }
        slab_sync();
    }
#pragma unroll
    for (int p = 0; p < COUNT; ++p) values[p] = values[p / STEP * STEP + p % HALVES];
}

// Combines the 16 rows of 64 columns, for a result that is only stored. In each round a lane passes
// half of its totals on and takes in the other half, until `totals` starts with two columns.
DEVICE void fold_rows(Reduction reduction, const unsigned* bits, float (&totals)[16]) {
#pragma unroll
    for (int j = 0; j < 16; ++j)
        totals[j] = combine(reduction, __uint_as_float(bits[j / 2 * 4 + j % 2]),
                            __uint_as_float(bits[j / 2 * 4 + j % 2 + 2]));
#pragma unroll
    for (int half = 8; half >= 2; half /= 2) {
        const bool upper = threadIdx.x & 2 * half;
#pragma unroll
        for (int j = 0; j < 8; ++j)
            if (j < half)
                totals[j] =
                    combine(reduction, upper ? totals[j + half] : totals[j],
                            __shfl_xor_sync(~0u, upper ? totals[j] : totals[j + half], 2 * half));
    }
}
