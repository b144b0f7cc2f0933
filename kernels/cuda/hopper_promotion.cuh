// ---- The main loop that promotes. The tensor cores keep some 14 bits of a sum of fp8 products, so
// they add only one step of K, and ordinary arithmetic scales that and adds it in float32. One
// warpgroup does so while the tensor cores work for the other.

// How many neighbouring columns of any tile share a scale: a power of two.
constexpr int COLUMN_BITS = B_SCALE_ROWS | N | TILE_N | LAST_COLUMN;
constexpr int SCALE_COLUMNS = COLUMN_BITS & -COLUMN_BITS;

// A warp of the producer copies each stage's scales: those of the tile's rows, then of its columns.
// They may have any strides, which TMA could not follow.
DEVICE void load_scales(const Tensors& tensors, unsigned to, unsigned full, Tile tile, int step) {
    const auto copy = [](unsigned address, const float* from) {
        asm volatile("cp.async.ca.shared.global [%0], [%1], 4;" ::"r"(address), "l"(from)
                     : "memory");
    };
#pragma unroll 1
    for (int i = threadIdx.x % 32; i < A_ROWS; i += 32)
        copy(to + 4 * i, scale_of_row(tensors, tile.row + i, step));
#pragma unroll 1
    for (int i = threadIdx.x % 32; i < PRODUCTS * TILE_N / SCALE_COLUMNS; i += 32)
        copy(to + 4 * (TILE_M + i), scale_of_column(tensors, tile, i * SCALE_COLUMNS, step));
    asm volatile("cp.async.mbarrier.arrive.noinc.shared::cta.b64 [%0];" ::"r"(full) : "memory");
}

DEVICE float read_scale(unsigned scales, int index) {
    float scale = 1;
    if (BLOCK_SCALES)
        asm volatile("ld.shared.f32 %0, [%1];" : "=f"(scale) : "r"(scales + 4 * index));
    return scale;
}

// Those of the calling lane's pair among the 8 columns from `line` on.
DEVICE float2 read_column_scales(unsigned scales, int line) {
    const int column = line + (SCALE_COLUMNS < 8 ? threadIdx.x % 4 * 2 : 0);
    float2 pair;
    if (BLOCK_SCALES && SCALE_COLUMNS == 1)
        asm volatile("ld.shared.v2.f32 {%0, %1}, [%2];"
                     : "=f"(pair.x), "=f"(pair.y)
                     : "r"(scales + 4 * (TILE_M + column)));
    else
        pair.x = pair.y = read_scale(scales, TILE_M + column / SCALE_COLUMNS);
    return pair;
}

// Runs a tile's whole main loop, in pieces of 64 x MMA_N, for whose sums there are registers left.
DEVICE void multiply_promoting(Accumulators& acc, Shared shared, Slot& slot, int first_row,
                               int steps TIMED(, Timer& timer)) {
    constexpr int ACROSS = PRODUCTS * TILE_N / MMA_N;
    const int row = first_row + threadIdx.x / 32 % 4 * 16 + threadIdx.x % 32 / 4;
    float sums[MMA_N / 2] = {};
#pragma unroll
    for (int i = 0; i < SLABS * SUMS; ++i) acc[i / SUMS][i % SUMS] = 0;
#pragma unroll 1
    for (int step = 0; step < steps; ++step, slot.advance()) {
        const unsigned stage = shared.stage(slot.index), scales = shared.scales(slot.index);
        const auto a = matrix_descriptor(stage + first_row * LINE_BYTES);
        const auto b = matrix_descriptor(stage + A_BYTES);
        barrier_wait(shared.full(slot.index), slot.parity TIMED(, timer));
#pragma unroll
        for (int piece = 0; piece < SLABS * ACROSS; ++piece) {
            const int slab = piece / ACROSS, first = piece % ACROSS * MMA_N;
            asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
#pragma unroll
            for (int byte = 0; byte < LINE_BYTES; byte += 32)
                wgmma(sums, a + (slab * BOX_BYTES + byte) / 16,
                      b + (first * LINE_BYTES + byte) / 16, byte > 0);
            asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
            const float2 rows = {read_scale(scales, row + slab * 64),
                                 read_scale(scales, row + slab * 64 + 8)};
            float2 columns = read_column_scales(scales, first);
            wgmma_wait<0>();
#pragma unroll
            for (int i = 0; i < MMA_N / 2; ++i) asm volatile("" : "+f"(sums[i]));
#pragma unroll
            for (int line = first; line < first + MMA_N; line += 8) {
                if (line > first && line % SCALE_COLUMNS == 0)
                    columns = read_column_scales(scales, line);
                add_scaled(acc[slab] + line / 2, sums + (line - first) / 2, rows, columns);
            }
            // Or the additions may be put off, and need a second set of sums.
#pragma unroll
            for (int i = 0; i < MMA_N / 2; ++i) asm volatile("" : "+f"(acc[slab][first / 2 + i]));
        }
        release(shared, slot.index);
    }
}
