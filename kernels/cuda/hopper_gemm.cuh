// ---- The kernel. It is persistent: each block walks a share of the tiles. Warpgroup 0 produces:
// one thread keeps a ring of stages filled through TMA. The others consume: they multiply,
// run the epilogue on their registers and store. They split each tile, or with PING_PONG two take
// turns at whole tiles, so that one's epilogue runs under the other's main loop.

constexpr int THREADS = 128 * (1 + CONSUMERS);
// Only A_ROWS rows are loaded. Whatever the others hold gives results that are dropped.
constexpr int B_ROWS = B_LINES / PRODUCTS;
constexpr int LOADED_BYTES = (A_SHARE * CLUSTER_N * (A_K_MAJOR ? 1 : A_ROWS / 64) +
                              B_SHARE * CLUSTER_M * (B_K_MAJOR ? 1 : B_ROWS / 64) * PRODUCTS) *
                             LINE_BYTES;

// A job is a cluster's tile and share of K. With SPLITS, a launch may have only some of the tiles.
DEVICE int job_count(const Tensors& tensors) {
    if (GROUPS > 0) return tiles_of_groups();
    return SPLITS > 1 ? gridDim.x / CLUSTER : count_tiles(tensors.rows());
}
DEVICE Tile tile_of(const Tensors& tensors, int job) {
    if (GROUPS > 0) return tile_in_group(job);
    return tile_at(tensors.rows(), job / SPLITS + (SPLITS > 1 ? tensors.first_tile : 0));
}

DEVICE int step_of_split(int split) { return (long long)split * K_STEPS / SPLITS; }

// After the last group, a job takes one step past the end of K, where TMA reads zeros.
DEVICE int first_step(int job) {
    return is_after_groups(job) ? K_STEPS : step_of_split(job % SPLITS);
}
DEVICE int steps_of(int job) {
    return is_after_groups(job) ? 1 : step_of_split(job % SPLITS + 1) - step_of_split(job % SPLITS);
}

// The SHARERS blocks that need an operand's tile each fetch SHARE of its lines for all of them.
// The last shares may overlap.
template <bool K_MAJOR, int ROWS, int SHARERS, int SHARE>
DEVICE void load_share(unsigned to, const TensorMap& map, unsigned full, int batch, int row, int k,
                       int share, short blocks) {
    const int line = min(share * SHARE, (K_MAJOR ? ROWS : TILE_K) - SHARE);
    to += line * LINE_BYTES;
    if (K_MAJOR)
        tma_load<(SHARERS > 1)>(to, map, full, k, row + line, batch, blocks);
    else
        for (int box = 0; box < ROWS / 64; ++box)
            tma_load<(SHARERS > 1)>(to + box * BOX_BYTES, map, full, row + box * 64, k + line,
                                    batch, blocks);
}

DEVICE void load_stage(const Maps& maps, unsigned stage, unsigned full, Tile tile, int k) {
    // One bit for each block of the cluster's first column, and of its first row.
    constexpr int COLUMN = (1 << CLUSTER_M) - 1, ROW = ((1 << CLUSTER) - 1) / COLUMN;
    load_share<A_K_MAJOR, A_ROWS, CLUSTER_N, A_SHARE>(stage, maps.a, full,
                                                      A_BATCHED ? tile.batch : 0, tile.row, k,
                                                      cluster_column(), ROW << cluster_row());
#pragma unroll
    for (int i = 0; i < PRODUCTS; ++i)
        load_share<B_K_MAJOR, B_ROWS, CLUSTER_M, B_SHARE>(
            stage + A_BYTES + i * B_ROWS * LINE_BYTES, maps.b[i], full, matrix_of(tile),
            tile.column, k, cluster_row(), COLUMN << cluster_column() * CLUSTER_M);
}

// One thread loads the operands, and with SCALES another warp their scales.
template <bool SCALES>
DEVICE void produce(const Maps& maps, const Tensors& tensors, Shared shared TIMED(, Timer& timer)) {
    Slot slot;
    for (int number = blockIdx.x / CLUSTER; number < job_count(tensors);
         number += gridDim.x / CLUSTER) {
        const Tile tile = tile_of(tensors, number);
        const int first = first_step(number), steps = steps_of(number);
        TIMED(if (would_wait(shared.empty(slot.index), slot.parity ^ 1)) timer.enter(WAIT_STAGE));
        TIMED(barrier_wait(shared.empty(slot.index), slot.parity ^ 1));
        TIMED(timer.enter(LOADING));
#pragma unroll 1
        for (int step = 0; step < steps; ++step, slot.advance()) {
            barrier_wait(shared.empty(slot.index), slot.parity ^ 1 TIMED(, timer));
            if (SCALES) {
                load_scales(tensors, shared.scales(slot.index), shared.full(slot.index), tile,
                            first + step);
                continue;
            }
            barrier_expect_bytes(shared.full(slot.index), LOADED_BYTES);
            load_stage(maps, shared.stage(slot.index), shared.full(slot.index), tile,
                       (first + step) * TILE_K);
        }
    }
    if (SCALES) asm volatile("cp.async.wait_all;" ::: "memory");
    TIMED(timer.stop());
}

// Issues a tile's whole main loop. The last step is still running, and its stage is returned.
DEVICE int multiply(Accumulators& acc, Shared shared, Slot& slot, int first_row,
                    int steps TIMED(, Timer& timer)) {
    int previous = 0;
#pragma unroll 2
    for (int step = 0; step < steps; ++step, slot.advance()) {
        const unsigned stage = shared.stage(slot.index);
        const auto a = matrix_descriptor(stage + first_row * LINE_BYTES);
        const auto b = matrix_descriptor(stage + A_BYTES);
        barrier_wait(shared.full(slot.index), slot.parity TIMED(, timer));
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

// A warp's corner in the tile that it finishes, and in its next one.
struct Job {
    Tile at, next;
    bool has_next;
    unsigned first_turn;
};

// Runs the epilogue on WIDTH columns of a slab, from that chunk on, and stores the results.
template <int WIDTH>
DEVICE void finish_span(const Maps& maps, const Tensors& tensors, const Vectors& vectors,
                        Shared shared, const Job& job, const Accumulators& acc, int slab,
                        int first_chunk, int& stores) {
    constexpr int COUNT = (WIDTH + 63) / 64;
    const int first = slab * CHUNKS + first_chunk;
    Fragment<WIDTH> fragment{
        tensors, vectors, chunk_at(job.at, first), acc[slab] + first_chunk * 32, slab, first_chunk};
    const auto refill_buffers = [&] {
        fence_for_tma();  // or TMA can overtake an ldmatrix that waits behind wgmma
        team_sync();
#pragma unroll
        for (int later = first + AHEAD; later < first + AHEAD + COUNT; ++later)
            if (later < WARP_CHUNKS || job.has_next)
                request_inputs(maps, shared, later < WARP_CHUNKS ? job.at : job.next,
                               later % WARP_CHUNKS, job.first_turn + later);
    };
#pragma unroll
    for (int chunk = first; STAGED > 0 && chunk < first + COUNT; ++chunk)
        receive_inputs(fragment, shared, chunk - first, job.first_turn + chunk);
    if (STAGED > 0 && !reads_any_late()) refill_buffers();
    fragment.finish();
#pragma unroll
    for (int chunk = first; chunk < first + COUNT; ++chunk) {
#pragma unroll
        for (int j = 0; j < OUTPUTS * MOST_COPIES; ++j) {
            const int i = j / MOST_COPIES, copy = j % MOST_COPIES;
            const Result result = result_layout(i);
            if (fragment.leaves_by_tma(result) && is_computed(result, copy))
                store_chunk<WIDTH>(
                    maps.out[i], tensors.out[i], result, copy, shared, stores, job.at, chunk,
                    fragment.packed[i][copy] + (chunk - first) * 8 * bytes_of(result.type));
        }
    }
    if (reads_any_late()) refill_buffers();
}

DEVICE void consume(const Maps& maps, const Tensors& tensors, Shared shared,
                    int group TIMED(, Timer& timer)) {
    const int first_row = PING_PONG ? 0 : group * GROUP_M;
    const int clusters = gridDim.x / CLUSTER, stride = PING_PONG ? 2 * clusters : clusters;
    const auto corner_of = [&](int job) {
        Tile at = tile_of(tensors, job);
        at.row += first_row + threadIdx.x / 32 % 4 * 16;
        at.column += part_of(job) % PARTS * PART_N;
        return at;
    };
    int number = blockIdx.x / CLUSTER, stores = 0;
    Slot slot;
    if (PING_PONG && group == 1) {
        slot.skip(steps_of(number));
        number += clusters;
    }
    const bool has_rows = corner_of(number).row - Shared::warp() % TEAM * 16 < M;
    const bool finishes = SPLITS == 1 || (part_of(number) < PARTS && has_rows);

    for (unsigned turn = 0; number < job_count(tensors); number += stride, turn += WARP_CHUNKS) {
        const Tile at = corner_of(number);
        const Tensors of_group = tensors_of_group(tensors, at);
        const Tensors& seen = GROUPS > 0 ? of_group : tensors;
        const Vectors vectors(seen, at);
        if (finishes) prefetch_inputs(seen, at);
        if (SPLITS > 1) prefetch_line(arrivals_of(tensors, number));

        // Barrier 1 + group is that group's turn at the tensor cores.
        TIMED(if (PING_PONG && number >= clusters) timer.enter(WAIT_TURN));
        if (PING_PONG && number >= clusters)
            asm volatile("bar.sync %0, 256;" ::"r"(1 + group) : "memory");
        TIMED(if (would_wait(shared.full(slot.index), slot.parity)) timer.enter(WAIT_OPERANDS));
        TIMED(barrier_wait(shared.full(slot.index), slot.parity));
        TIMED(timer.enter(MULTIPLYING));
        // TMA stalls on each map that is new to it, so the first operands go before these.
        if (turn == 0 && finishes) {
            barrier_wait(shared.full(slot.index), slot.parity);
            prepare_epilogue(maps, shared, at);
        }
        // The first wgmma ignores these. Left undefined, they make ptxas 12.0 to 12.8 serialise
        // every wgmma. Zeroing them can cost 3%, so CUDA 13 does without.
#if __CUDACC_VER_MAJOR__ < 13
        Accumulators acc = {};
#else
        Accumulators acc;
#endif
        int last_stage = 0;
        if constexpr (PROMOTES)
            multiply_promoting(acc, shared, slot, first_row, steps_of(number) TIMED(, timer));
        else
            last_stage = multiply(acc, shared, slot, first_row, steps_of(number) TIMED(, timer));
        if (PING_PONG && number + clusters < job_count(tensors))
            asm volatile("bar.arrive %0, 256;" ::"r"(2 - group) : "memory");
        if (PING_PONG) slot.skip(steps_of(number + clusters));
        wgmma_wait<0>();
        if (!PROMOTES) release(shared, last_stage);
        // The compiler does not know that the wait is what makes the registers valid.
#pragma unroll
        for (int i = 0; i < SLABS * SUMS; ++i) asm volatile("" : "+f"(acc[i / SUMS][i % SUMS]));
        TIMED(if (SPLITS > 1 && has_rows) timer.enter(TRADING));
        if (SPLITS > 1 && has_rows) trade_parts(acc, tensors, number);
        if (!finishes) break;
        TIMED(timer.enter(EPILOGUE));

        const Job job{at, corner_of(min(number + stride, job_count(tensors) - 1)),
                      SPLITS == 1 && number + stride < job_count(tensors), turn};
#pragma unroll
        for (int slab = 0; slab < SLABS; ++slab) {
#pragma unroll
            for (int chunk = 0; chunk < PART_N / 64; chunk += SPAN / 64)
                finish_span<SPAN>(maps, seen, vectors, shared, job, acc, slab, chunk, stores);
            if constexpr (TAIL > 0)
                finish_span<TAIL>(maps, seen, vectors, shared, job, acc, slab, CHUNKS - 1, stores);
        }
        if (SPLITS > 1) break;  // knowing that there is no other job frees registers
    }
    if (elected()) tma_store_wait<0>();
    TIMED(__syncwarp(); timer.stop());
}

extern "C" __global__ void __launch_bounds__(THREADS, 1) __cluster_dims__(CLUSTER, 1, 1)
    fused_gemm(const __grid_constant__ Maps maps,
               const __grid_constant__ Tensors tensors TIMED(, const Log log)) {
    TIMED(Timer timer(log));
    extern __shared__ char memory[];
    const Shared shared{(unsigned(__cvta_generic_to_shared(memory)) + 1023) & ~1023u};
    if (threadIdx.x == 0) {
        prefetch_map(maps.a);
        for (int stage = 0; stage < STAGES; ++stage) {
            barrier_init(shared.full(stage), BLOCK_SCALES ? 1 + 32 : 1);
            barrier_init(shared.empty(stage), TILE_WARPS * CLUSTER);
        }
        for (int i = 0; STAGED > 0 && i < WARPS * AHEAD; ++i)
            barrier_init(shared.arrived(i / AHEAD, i), 1);
        asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
    }
    if (GROUPS > 0) find_groups(tensors);
    __syncthreads();
    if (CLUSTER > 1) cluster_sync();

    // The shuffle tells the compiler that the whole warp agrees.
    const int warpgroup = __shfl_sync(~0u, threadIdx.x / 128, 0);
    if (warpgroup == 0) {
        asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(CONSUMERS == 2 ? 24 : 32));
        const int warp = __shfl_sync(~0u, threadIdx.x / 32, 0);
        if (warp == 0 && elected()) produce<false>(maps, tensors, shared TIMED(, timer));
        if (BLOCK_SCALES && warp == 1) produce<true>(maps, tensors, shared TIMED(, timer));
    } else {
        asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(REGISTERS));
        consume(maps, tensors, shared, warpgroup - 1 TIMED(, timer));
    }
    // A block must outlive its partner's signals to it.
    __syncwarp();
    if (CLUSTER > 1) cluster_sync();
}
