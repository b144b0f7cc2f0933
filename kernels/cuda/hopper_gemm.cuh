// ---- The kernel. It is persistent: each block walks a share of the tiles. Warpgroup 0 produces:
// one thread keeps a ring of stages filled through TMA. Warpgroups 1 and 2 consume: they multiply,
// run the epilogue on their registers and store. They split each tile, or with PING_PONG take
// turns at whole tiles, so that one's epilogue runs under the other's main loop.

constexpr int TILE_K = 64;
constexpr int K_STEPS = (K + TILE_K - 1) / TILE_K;
constexpr int GROUP_M = PING_PONG ? TILE_M : TILE_M / 2;  // the rows of one consumer
constexpr int SLABS = GROUP_M / 64;                       // wgmma takes 64 rows
constexpr int CHUNKS = TILE_N / 64;                       // a store takes 64 columns
constexpr bool RAGGED = M % (TILE_M * CLUSTER) != 0 || N % TILE_N != 0;

constexpr int LINE_BYTES = 128;
constexpr int BOX_BYTES = 64 * LINE_BYTES;
constexpr int A_BYTES = TILE_M * LINE_BYTES;
constexpr int STAGE_BYTES = (TILE_M + TILE_N) * LINE_BYTES;
constexpr int BUFFER_BYTES = 16 * LINE_BYTES;

constexpr int CLUSTERS_M = (M + TILE_M * CLUSTER - 1) / (TILE_M * CLUSTER);
constexpr int TILES_N = (N + TILE_N - 1) / TILE_N;
constexpr int TILES = BATCH * CLUSTERS_M * TILES_N;

struct Maps {
    TensorMap a, b, out[OUTPUTS];
};

struct Shared {
    unsigned base;  // aligned to 1024 bytes, as the swizzle needs

    DEVICE unsigned stage(int index) const { return base + index * STAGE_BYTES; }
    DEVICE unsigned buffer(int index) const { return stage(STAGES) + index * BUFFER_BYTES; }
    DEVICE unsigned full(int index) const { return buffer(8 * STORE_BUFFERS) + 8 * index; }
    DEVICE unsigned empty(int index) const { return full(STAGES + index); }
};

// A place in the ring of stages.
struct Slot {
    int index = 0;
    unsigned parity = 0;

    DEVICE void advance() {
        if (++index < STAGES) return;
        index = 0;
        parity ^= 1;
    }
    DEVICE void skip_tile() {
        parity ^= (index + K_STEPS) / STAGES & 1;
        index = (index + K_STEPS) % STAGES;
    }
};

struct Tile {
    int batch, row, column;
};

DEVICE int cluster_rank() { return blockIdx.x % CLUSTER; }

// Tiles go down bands of 8 clusters, so that those in flight together share A and B in L2.
DEVICE Tile tile_at(unsigned number) {
    constexpr unsigned BAND = 8;
    const unsigned batch = number / (CLUSTERS_M * TILES_N);
    number %= CLUSTERS_M * TILES_N;
    const unsigned top = number / (BAND * TILES_N) * BAND;
    number %= BAND * TILES_N;
    const unsigned height = min(BAND, CLUSTERS_M - top);
    return {int(batch), int((top + number % height) * CLUSTER + cluster_rank()) * TILE_M,
            int(number / height) * TILE_N};
}

DEVICE void load_stage(const Maps& maps, unsigned stage, unsigned full, Tile tile, int k) {
    const int a_batch = A_BATCHED ? tile.batch : 0, b_batch = B_BATCHED ? tile.batch : 0;
    if (A_K_MAJOR)
        tma_load<false>(stage, maps.a, full, k, tile.row, a_batch);
    else
        for (int box = 0; box < TILE_M / 64; ++box)
            tma_load<false>(stage + box * BOX_BYTES, maps.a, full, tile.row + box * 64, k, a_batch);

    // Each block of a cluster fetches its share of B's lines for all of them.
    const int line = cluster_rank() * ((B_K_MAJOR ? TILE_N : TILE_K) / CLUSTER);
    const unsigned b = stage + A_BYTES + line * LINE_BYTES;
    if (B_K_MAJOR)
        tma_load<(CLUSTER > 1)>(b, maps.b, full, k, tile.column + line, b_batch);
    else
        for (int box = 0; box < CHUNKS; ++box)
            tma_load<(CLUSTER > 1)>(b + box * BOX_BYTES, maps.b, full, tile.column + box * 64,
                                    k + line, b_batch);
}

DEVICE void produce(const Maps& maps, Shared shared) {
    Slot slot;
    for (int number = blockIdx.x / CLUSTER; number < TILES; number += gridDim.x / CLUSTER) {
        const Tile tile = tile_at(number);
        for (int step = 0; step < K_STEPS; ++step, slot.advance()) {
            barrier_wait(shared.empty(slot.index), slot.parity ^ 1);
            barrier_expect_bytes(shared.full(slot.index), STAGE_BYTES);
            load_stage(maps, shared.stage(slot.index), shared.full(slot.index), tile,
                       step * TILE_K);
        }
    }
}

using Accumulators = float[SLABS][TILE_N / 2];

// A stage is free once every warp that reads it, in every block of the cluster, has said so.
DEVICE void release(Shared shared, int stage) {
    const int lane = threadIdx.x % 32;
    if (lane < CLUSTER) barrier_arrive(shared.empty(stage), lane);
}

// Issues a tile's whole main loop. The last step is still running, and its stage is returned.
DEVICE int multiply(Accumulators& acc, Shared shared, Slot& slot, int first_row) {
    int previous = 0;
#pragma unroll 1
    for (int step = 0; step < K_STEPS; ++step, slot.advance()) {
        const unsigned stage = shared.stage(slot.index);
        const auto a = matrix_descriptor(stage + first_row * LINE_BYTES);
        const auto b = matrix_descriptor(stage + A_BYTES);
        barrier_wait(shared.full(slot.index), slot.parity);
        asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
#pragma unroll
        for (int k = 0; k < TILE_K; k += 16) {
#pragma unroll
            for (int slab = 0; slab < SLABS; ++slab)
                wgmma(acc[slab], a + (slab * BOX_BYTES + k * (A_K_MAJOR ? 2 : LINE_BYTES)) / 16,
                      b + k * (B_K_MAJOR ? 2 : LINE_BYTES) / 16, step > 0 || k > 0);
        }
        asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
        wgmma_wait<1>();
        if (step > 0) release(shared, previous);
        previous = slot.index;
    }
    return previous;
}

DEVICE bool is_row_vector(Layout layout) {
    return layout.row_stride == 0 && layout.column_stride != 0;
}

// Row vectors such as a bias, read ahead of the main loop. Each lane holds two columns of a chunk.
using RowVectors = float[INPUTS + 1][CHUNKS][2];

// `at` is the corner of the warp's first 16 rows.
DEVICE void read_ahead(const Tensors& tensors, Tile at, RowVectors& vectors) {
    const int lane = threadIdx.x % 32;
#pragma unroll
    for (int i = 0; i < INPUTS; ++i) {
        const Layout layout = input_layout(i);
        if (is_row_vector(layout)) {
#pragma unroll
            for (int chunk = 0; chunk < CHUNKS; ++chunk)
                load<2, RAGGED>(layout, tensors.in[i], at.batch, 0,
                                at.column + chunk * 64 + lane * 2, vectors[i][chunk]);
        } else if (layout.column_stride == 1) {
            const int line_elements = LINE_BYTES / bytes_of(layout.type);
#pragma unroll
            for (int slab = 0; slab < SLABS; ++slab) {
                const long long start =
                    at.batch * layout.batch_stride +
                    min(at.row + slab * 64 + lane / 2, M - 1) * layout.row_stride;
                for (int column = lane % 2 * line_elements; column < TILE_N;
                     column += 2 * line_elements)
                    asm volatile("prefetch.global.L2 [%0];" ::"l"(
                        (const char*)tensors.in[i] +
                        (start + min(at.column + column, N - 1)) * bytes_of(layout.type)));
            }
        }
    }
}

// TMA needs rows that start on a multiple of 16 bytes. It clips ragged edges by itself.
DEVICE bool stores_through_tma(Type type) { return bytes_of(type) == 2 && N % 8 == 0; }

// Sends a warp's 16 x 64 results out through its next buffer.
DEVICE void store_chunk(const TensorMap& map, Shared shared, int& stores, Tile at,
                        const unsigned (&packed)[16]) {
    const int lane = threadIdx.x % 32, warp = threadIdx.x / 32 - 4;
    const unsigned buffer = shared.buffer(warp * STORE_BUFFERS + (stores++ & (STORE_BUFFERS - 1)));
    if (lane == 0) tma_store_wait<STORE_BUFFERS - 1>();
    __syncwarp();
#pragma unroll
    for (int i = 0; i < 4; ++i)
        store_matrices(buffer + lane % 16 * LINE_BYTES + ((2 * i + lane / 16) ^ lane % 8) * 16,
                       packed + 4 * i);
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
    __syncwarp();
    if (lane == 0) tma_store(map, buffer, at.column, at.row, at.batch);
}

// The epilogue of a warp's 16 x 64 elements at `at`. A lane holds 16 pairs of neighbouring columns:
// pair p lies in row lane / 4 + 8 * (p % 2), at column 2 * (lane % 4) + 8 * (p / 2).
DEVICE void finish_chunk(const Maps& maps, const Tensors& tensors, Shared shared, int& stores,
                         Tile at, const float* acc, const RowVectors& vectors, int chunk) {
    const int lane = threadIdx.x % 32;
    unsigned packed[OUTPUTS][16];
#pragma unroll
    for (int pair = 0; pair < 16; ++pair) {
        const int row = at.row + lane / 4 + pair % 2 * 8;
        const int column = at.column + lane % 4 * 2 + pair / 2 * 8;
        float in[2][INPUTS + 1], out[2][OUTPUTS];
#pragma unroll
        for (int i = 0; i < INPUTS; ++i) {
            float values[2];
            if (is_row_vector(input_layout(i)))
                for (int side = 0; side < 2; ++side)
                    values[side] =
                        __shfl_sync(~0u, vectors[i][chunk][side], lane % 4 + pair / 2 * 4);
            else
                load<2, RAGGED>(input_layout(i), tensors.in[i], at.batch, row, column, values);
            in[0][i] = values[0];
            in[1][i] = values[1];
        }
        epilogue<ChosenMath>(acc[2 * pair], in[0], out[0]);
        epilogue<ChosenMath>(acc[2 * pair + 1], in[1], out[1]);
#pragma unroll
        for (int i = 0; i < OUTPUTS; ++i) {
            const float values[2] = {out[0][i], out[1][i]};
            if (stores_through_tma(output_type(i)))
                packed[i][pair] = pack(output_type(i), values[0], values[1]);
            else
                store<2>(output_type(i), tensors.out[i], at.batch, row, column, values);
        }
    }
#pragma unroll
    for (int i = 0; i < OUTPUTS; ++i)
        if (stores_through_tma(output_type(i)))
            store_chunk(maps.out[i], shared, stores, at, packed[i]);
}

DEVICE void consume(const Maps& maps, const Tensors& tensors, Shared shared, int group) {
    const int first_row = PING_PONG ? 0 : group * GROUP_M;
    const int clusters = gridDim.x / CLUSTER;
    int number = blockIdx.x / CLUSTER, stores = 0;
    Slot slot;
    if (PING_PONG && group == 1) {
        number += clusters;
        slot.skip_tile();
    }
    for (; number < TILES; number += PING_PONG ? 2 * clusters : clusters) {
        Tile at = tile_at(number);
        at.row += first_row + threadIdx.x / 32 % 4 * 16;
        RowVectors vectors;
        read_ahead(tensors, at, vectors);

        // Barrier 1 + group is that group's turn at the tensor cores.
        if (PING_PONG && number >= clusters)
            asm volatile("bar.sync %0, 256;" ::"r"(1 + group) : "memory");
        Accumulators acc;
        const int last_stage = multiply(acc, shared, slot, first_row);
        if (PING_PONG && number + clusters < TILES)
            asm volatile("bar.arrive %0, 256;" ::"r"(2 - group) : "memory");
        if (PING_PONG) slot.skip_tile();
        wgmma_wait<0>();
        release(shared, last_stage);

#pragma unroll
        for (int slab = 0; slab < SLABS; ++slab) {
            // The compiler does not know that the wait is what makes the registers valid.
#pragma unroll
            for (float& value : acc[slab]) asm volatile("" : "+f"(value));
#pragma unroll
            for (int chunk = 0; chunk < CHUNKS; ++chunk)
                finish_chunk(maps, tensors, shared, stores,
                             {at.batch, at.row + slab * 64, at.column + chunk * 64},
                             acc[slab] + 32 * chunk, vectors, chunk);
        }
    }
    if (threadIdx.x % 32 == 0) tma_store_wait<0>();
}

extern "C" __global__ void __launch_bounds__(384, 1) __cluster_dims__(CLUSTER, 1, 1)
    fused_gemm(const __grid_constant__ Maps maps, const __grid_constant__ Tensors tensors) {
    extern __shared__ char memory[];
    const Shared shared{(unsigned(__cvta_generic_to_shared(memory)) + 1023) & ~1023u};
    if (threadIdx.x == 0) {
        prefetch_map(maps.a);
        prefetch_map(maps.b);
        for (int stage = 0; stage < STAGES; ++stage) {
            barrier_init(shared.full(stage), 1);
            barrier_init(shared.empty(stage), (PING_PONG ? 4 : 8) * CLUSTER);
        }
        asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
    }
    __syncthreads();
    if (CLUSTER > 1) cluster_sync();

    // The shuffle tells the compiler that the whole warp agrees.
    const int warpgroup = __shfl_sync(~0u, threadIdx.x / 128, 0);
    if (warpgroup == 0) {
        asm volatile("setmaxnreg.dec.sync.aligned.u32 40;");
        if (threadIdx.x == 0) produce(maps, shared);
    } else {
        asm volatile("setmaxnreg.inc.sync.aligned.u32 232;");
        consume(maps, tensors, shared, warpgroup - 1);
    }
    // A block must outlive its partner's signals to it.
    __syncwarp();
    if (CLUSTER > 1) cluster_sync();
}
