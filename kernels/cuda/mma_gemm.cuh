// ---- The kernel for any card from sm_80 on, and for float32. A block of four warps takes one
// tile. All threads fill a ring of stages with cp.async, and each warp multiplies its rows with
// mma.sync.

constexpr int TILE_K = LINE_BYTES / sizeof(Operand);  // also the elements of a line
constexpr int K_STEPS = (K + TILE_K - 1) / TILE_K;
constexpr int A_BYTES = TILE_M * LINE_BYTES;
constexpr int STAGE_BYTES = (TILE_M + PRODUCTS * TILE_N) * LINE_BYTES;

struct Matrix {
    const Operand* start;
    long long pitch, batch_stride;
};

// A tile is made of lines of 128 bytes: rows if it is K-major, else square boxes of lines along the
// rows. Swizzling the 16-byte pieces of a line keeps ldmatrix free of bank conflicts.
template <bool K_MAJOR>
DEVICE unsigned offset_of(unsigned row, unsigned k) {
    const unsigned line = K_MAJOR ? row : row / TILE_K * TILE_K + k;
    const unsigned byte = (K_MAJOR ? k : row % TILE_K) * sizeof(Operand);
    return line * LINE_BYTES + (byte ^ line % 8 * 16);
}

// What lies outside the LIMIT x K matrix arrives as zeros.
template <int ROWS, int LIMIT, bool K_MAJOR>
DEVICE void load_tile(unsigned to, Matrix matrix, int batch, int first_row, int first_k) {
    constexpr int PIECE = 16 / sizeof(Operand);
    const Operand* start = matrix.start + batch * matrix.batch_stride;
#pragma unroll
    for (int round = 0; round < ROWS / 16; ++round) {
        const int line = round * 16 + threadIdx.x / 8, along = threadIdx.x % 8 * PIECE;
        const int row = K_MAJOR ? line : line / TILE_K * TILE_K + along;
        const int k = K_MAJOR ? along : line % TILE_K;
        const int outer = K_MAJOR ? first_row + row : first_k + k;
        const int inner = K_MAJOR ? first_k + k : first_row + row;
        const int left = outer < (K_MAJOR ? LIMIT : K) ? (K_MAJOR ? K : LIMIT) - inner : 0;
        asm volatile(
            "cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(to + offset_of<K_MAJOR>(row, k)),
            "l"(left > 0 ? start + outer * matrix.pitch + inner : start),
            "r"(int(min(max(left, 0), PIECE) * sizeof(Operand)))
            : "memory");
    }
}

// Reads 16 rows x 16 of K as four 8x8 matrices: the upper and lower rows of the first 8 of K, then
// those of the second.
template <bool K_MAJOR>
DEVICE void load_matrices(unsigned tile, int row, int k, unsigned (&to)[4]) {
    const int lane = threadIdx.x % 32;
    const unsigned address =
        tile + offset_of<K_MAJOR>(row + (lane & 8) + (K_MAJOR ? lane % 8 : 0),
                                  k + lane / 16 * 8 + (K_MAJOR ? 0 : lane % 8));
    if (K_MAJOR)
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                     : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])
                     : "r"(address));
    else
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                     : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])
                     : "r"(address));
}

#define MMA(SHAPE_AND_TYPES)                                                   \
    asm("mma.sync.aligned." SHAPE_AND_TYPES                                    \
        ".f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
        : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])                       \
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1))

DEVICE void mma(float* d, const unsigned (&a)[4], unsigned b0, unsigned b1) {
    if (OPERAND == E4M3 && B_OPERAND == E4M3) MMA("m16n8k32.row.col.f32.e4m3.e4m3");
    if (OPERAND == E4M3 && B_OPERAND == E5M2) MMA("m16n8k32.row.col.f32.e4m3.e5m2");
    if (OPERAND == E5M2 && B_OPERAND == E4M3) MMA("m16n8k32.row.col.f32.e5m2.e4m3");
    if (OPERAND == E5M2 && B_OPERAND == E5M2) MMA("m16n8k32.row.col.f32.e5m2.e5m2");
    if (OPERAND == BF16) MMA("m16n8k16.row.col.f32.bf16.bf16");
    if (OPERAND == F16) MMA("m16n8k16.row.col.f32.f16.f16");
    if (OPERAND == F32) MMA("m16n8k8.row.col.f32.tf32.tf32");
}

DEVICE void multiply_halves(Accumulators& acc, unsigned stage, int first_row) {
#pragma unroll
    for (int k = 0; k < TILE_K; k += 16) {
        unsigned a[SLABS][4], b[4];
#pragma unroll
        for (int slab = 0; slab < SLABS; ++slab)
            load_matrices<A_K_MAJOR>(stage, first_row + slab * 64, k, a[slab]);
#pragma unroll
        for (int n = 0; n < PRODUCTS * TILE_N; n += 16) {
            load_matrices<B_K_MAJOR>(stage + A_BYTES, n, k, b);
#pragma unroll
            for (int slab = 0; slab < SLABS; ++slab) {
                mma(acc[slab] + n / 2, a[slab], b[0], b[2]);
                mma(acc[slab] + n / 2 + 4, a[slab], b[1], b[3]);
            }
        }
    }
}

// For fp8, of which the tensor cores add only one step. Its sums are then scaled, and added in
// float32.
DEVICE void multiply_promoting(Accumulators& acc, unsigned stage, int first_row,
                               const Tensors& tensors, Tile tile, int step) {
    const int lane = threadIdx.x % 32;
    const auto scale = [](const float* address) { return BLOCK_SCALES ? __ldg(address) : 1.0f; };
#pragma unroll
    for (int slab = 0; slab < SLABS; ++slab) {
        const int row = tile.row + first_row + slab * 64 + lane / 4;
        const float2 rows = {scale(scale_of_row(tensors, row, step)),
                             scale(scale_of_row(tensors, row + 8, step))};
        unsigned a[4][4], b[4];
#pragma unroll
        for (int i = 0; i < 4; ++i) load_matrices<true>(stage, first_row + slab * 64, 16 * i, a[i]);
#pragma unroll
        for (int n = 0; n < PRODUCTS * TILE_N; n += 16) {
            float sums[8] = {};
#pragma unroll
            for (int i = 0; i < 4; ++i) {
                load_matrices<true>(stage + A_BYTES, n, 16 * i, b);
                mma(sums, a[i], b[0], b[2]);
                mma(sums + 4, a[i], b[1], b[3]);
            }
#pragma unroll
            for (int half = 0; half < 2; ++half) {
                const int line = n + 8 * half + lane % 4 * 2;
                add_scaled(acc[slab] + n / 2 + 4 * half, sums + 4 * half, rows,
                           {scale(scale_of_column(tensors, tile, line, step)),
                            scale(scale_of_column(tensors, tile, line + 1, step))});
            }
        }
    }
}

// Splits a float32 into two TF32 numbers whose sum is nearly all of it. With CAREFUL, `high` is
// infinite, NaN or zero only if the float32 is.
template <bool CAREFUL>
DEVICE void load_split(unsigned address, unsigned& high, unsigned& low) {
    constexpr unsigned TF32 = 0xFFFFE000, HALF = 0x1000;
    float x;
    asm volatile("ld.shared.f32 %0, [%1];" : "=f"(x) : "r"(address));
    high = (__float_as_uint(x) + HALF) & TF32;
    if (CAREFUL) {
        if (isinf(__uint_as_float(high))) high = __float_as_uint(x) & TF32;
        if (__uint_as_float(high) == 0 && x != 0) high |= 2 * HALF;
        if (isnan(x)) high = 0x7FC00000;
    }
    const unsigned rest = __float_as_uint(x - __uint_as_float(high));
    low = max(int(rest + HALF), int(rest));  // or a NaN would be rounded to zero
}

// Three TF32 products have the precision of one in float32. The tensor cores truncate their sums,
// so they only add 16 terms, and ordinary additions do the rest.
template <bool CAREFUL>
DEVICE void multiply_floats(Accumulators& acc, unsigned stage, int first_row) {
    const int lane = threadIdx.x % 32;
#pragma unroll 1
    for (int k = lane % 4; k < TILE_K; k += 16) {
        unsigned a_high[SLABS][2][4], a_low[SLABS][2][4];
#pragma unroll
        for (int i = 0; i < SLABS * 8; ++i)
            load_split<CAREFUL>(
                stage + offset_of<A_K_MAJOR>(first_row + i / 8 * 64 + lane / 4 + i % 2 * 8,
                                             k + i % 8 / 2 * 4),
                a_high[i / 8][i / 4 % 2][i % 4], a_low[i / 8][i / 4 % 2][i % 4]);
#pragma unroll
        for (int n = 0; n < PRODUCTS * TILE_N; n += 8) {
            unsigned high[4], low[4];
#pragma unroll
            for (int i = 0; i < 4; ++i)
                load_split<CAREFUL>(stage + A_BYTES + offset_of<B_K_MAJOR>(n + lane / 4, k + i * 4),
                                    high[i], low[i]);
#pragma unroll
            for (int slab = 0; slab < SLABS; ++slab) {
                float sums[4] = {};
                for (int half = 0; half < 2; ++half) {
                    mma(sums, a_low[slab][half], high[2 * half], high[2 * half + 1]);
                    mma(sums, a_high[slab][half], low[2 * half], low[2 * half + 1]);
                }
                // Where the corrections are not finite, nor is the product, which has the right
                // sign.
                for (int i = 0; CAREFUL && i < 4; ++i) sums[i] = isfinite(sums[i]) ? sums[i] : 0;
                for (int half = 0; half < 2; ++half)
                    mma(sums, a_high[slab][half], high[2 * half], high[2 * half + 1]);
                for (int i = 0; i < 4; ++i) acc[slab][n / 2 + i] += sums[i];
            }
        }
    }
}

struct Matrices {
    Matrix a, b[PRODUCTS];
};

template <bool CAREFUL>
DEVICE void multiply(Accumulators& acc, const Matrices& matrices, const Tensors& tensors, Tile tile,
                     int first_row, int steps TIMED(, Timer& timer)) {
    extern __shared__ __align__(128) char memory[];
    const auto stage = [&](int step) {
        return unsigned(__cvta_generic_to_shared(memory)) + step % STAGES * STAGE_BYTES;
    };
    const auto request = [&](int step) {
        if (step < steps) {
            load_tile<TILE_M, M, A_K_MAJOR>(stage(step), matrices.a, tile.batch, tile.row,
                                            step * TILE_K);
#pragma unroll
            for (int i = 0; i < PRODUCTS; ++i)
                load_tile<TILE_N, N, B_K_MAJOR>(stage(step) + A_BYTES + i * TILE_N * LINE_BYTES,
                                                matrices.b[i], matrix_of(tile), tile.column,
                                                step * TILE_K);
        }
        asm volatile("cp.async.commit_group;" ::: "memory");
    };
    TIMED(timer.enter(LOADING));
    for (int step = 0; step < STAGES - 1; ++step) request(step);
    TIMED(timer.enter(WAIT_OPERANDS));
    TIMED(asm volatile("cp.async.wait_group %0;" ::"n"(STAGES - 2) : "memory"));
    TIMED(__syncthreads(); timer.enter(MULTIPLYING));

#pragma unroll
    for (int i = 0; i < SLABS * SUMS; ++i) acc[i / SUMS][i % SUMS] = 0;
#pragma unroll 1
    for (int step = 0; step < steps; ++step) {
        TIMED(timer.begin_wait());
        asm volatile("cp.async.wait_group %0;" ::"n"(STAGES - 2) : "memory");
        __syncthreads();
        TIMED(timer.end_wait());
        request(step + STAGES - 1);
        if constexpr (OPERAND == F32)
            multiply_floats<CAREFUL>(acc, stage(step), first_row);
        else if constexpr (PROMOTES)
            multiply_promoting(acc, stage(step), first_row, tensors, tile, step);
        else
            multiply_halves(acc, stage(step), first_row);
    }
}

extern "C" __global__ void __launch_bounds__(128)
    fused_gemm(const Matrices matrices, const Tensors given TIMED(, const Log log)) {
    TIMED(Timer timer(log));
    if (GROUPS > 0) {
        find_groups(given);
        __syncthreads();
        TIMED(if (blockIdx.x >= tiles_of_groups()) timer.stop());
        if (blockIdx.x >= tiles_of_groups()) return;
    }
    const Tile tile = GROUPS > 0 ? tile_in_group(blockIdx.x) : tile_at(M, blockIdx.x);
    const Tensors tensors = GROUPS > 0 ? tensors_of_group(given, tile) : given;
    const int steps = is_after_groups(blockIdx.x) ? 0 : K_STEPS;
    const int first_row = threadIdx.x / 32 * 16;
    Accumulators acc;
    multiply<false>(acc, matrices, tensors, tile, first_row, steps TIMED(, timer));
    // Splitting turns an infinity into NaN. Care costs time, so only a tile that needs it gets it.
    if constexpr (OPERAND == F32) {
        bool finite = true;
#pragma unroll
        for (int i = 0; i < SLABS * SUMS; ++i) finite &= isfinite(acc[i / SUMS][i % SUMS]);
        if (__syncthreads_or(!finite))
            multiply<true>(acc, matrices, tensors, tile, first_row, steps TIMED(, timer));
    }

    TIMED(timer.enter(EPILOGUE));
    const Vectors vectors(tensors, {tile.batch, tile.row + first_row, tile.column});
#pragma unroll
    for (int slab = 0; slab < SLABS; ++slab) {
#pragma unroll
        for (int column = 0; column < TILE_N; column += SPAN) {
            const Tile at = {tile.batch, tile.row + slab * 64 + first_row, tile.column + column};
            Fragment<SPAN>{tensors, vectors, at, acc[slab] + column / 2, slab, column / 64}
                .finish();
        }
    }
    TIMED(timer.stop());
}
