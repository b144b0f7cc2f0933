// ---- Shared memory, and how the epilogue's tensors pass through it. Each consumer warp has its
// own buffers and barriers, so that none ever waits for another.

constexpr int STAGE_BYTES = (TILE_M + B_LINES) * LINE_BYTES;
constexpr int WARP_CHUNKS = SLABS * CHUNKS;
constexpr int WARP_BUFFERS = STORE_BUFFERS + STAGED * AHEAD;

struct Maps {
    TensorMap a, b, out[OUTPUTS], in[INPUTS + 1];
};

struct Shared {
    unsigned base;  // aligned to 1024 bytes, as the swizzle needs

    static DEVICE int warp() { return threadIdx.x / 32 - 4; }
    DEVICE unsigned stage(int index) const { return base + index * STAGE_BYTES; }
    DEVICE unsigned buffer(int index) const {
        return stage(STAGES) + (warp() * WARP_BUFFERS + index) * BUFFER_BYTES;
    }
    DEVICE unsigned input(int slot, unsigned turn) const {
        return buffer(STORE_BUFFERS + turn % AHEAD * STAGED + slot);
    }
    DEVICE unsigned full(int index) const {
        return stage(STAGES) + 8 * WARP_BUFFERS * BUFFER_BYTES + 8 * index;
    }
    DEVICE unsigned empty(int index) const { return full(STAGES + index); }
    DEVICE unsigned arrived(int of_warp, unsigned turn) const {
        return empty(STAGES + of_warp * AHEAD + turn % AHEAD);
    }
};

// `at` is the corner of the warp's first 16 rows.
DEVICE Tile chunk_at(Tile at, int chunk) {
    return {at.batch, at.row + chunk / CHUNKS * 64, at.column + chunk % CHUNKS * 64};
}

// What this lane gives ldmatrix or stmatrix for columns 16 * i to 16 * i + 15 of a buffer.
DEVICE unsigned matrices_at(unsigned buffer, int i) {
    const int lane = threadIdx.x % 32;
    return buffer + lane % 16 * LINE_BYTES + ((2 * i + lane / 16) ^ lane % 8) * 16;
}

// Staged inputs pass through a ring that runs AHEAD chunks in front of the epilogue, from one tile
// into the next. A chunk's `turn` counts those that the warp had before it.
DEVICE void request_inputs(const Maps& maps, Shared shared, Tile corner, unsigned turn) {
    if (threadIdx.x % 32 != 0) return;
    const unsigned barrier = shared.arrived(Shared::warp(), turn);
    barrier_expect_bytes(barrier, STAGED * BUFFER_BYTES);
#pragma unroll
    for (int i = 0; i < INPUTS; ++i) {
        const Layout layout = input_layout(i);
        const int buffers = staging_slot(i) >= 0 ? bytes_of(layout.type) / 2 : 0;
        for (int half = 0; half < buffers; ++half)
            tma_load<false>(shared.input(staging_slot(i) + half, turn), maps.in[i], barrier,
                            corner.column * buffers + half * 64, corner.row,
                            layout.batch_stride != 0 ? corner.batch : 0);
    }
}

// For chunk number `chunk` of the fragment.
template <int WIDTH>
DEVICE void receive_inputs(Fragment<WIDTH>& fragment, Shared shared, int chunk, unsigned turn) {
    barrier_wait(shared.arrived(Shared::warp(), turn), turn / AHEAD % 2);
#pragma unroll
    for (int i = 0; i < INPUTS; ++i) {
        if (staging_slot(i) < 0) continue;
        const unsigned buffer = fragment.floats_at[i][chunk] = shared.input(staging_slot(i), turn);
#pragma unroll
        for (int j = 0; input_layout(i).type != F32 && j < 4 && j < WIDTH / 16; ++j)
            load_matrices(matrices_at(buffer, j), fragment.staged[i] + chunk * 16 + 4 * j);
    }
}

// Brings the full-size inputs that are not staged into L2 while the main loop runs.
DEVICE void prefetch_inputs(const Tensors& tensors, Tile at) {
    const int lane = threadIdx.x % 32;
#pragma unroll
    for (int i = 0; i < INPUTS; ++i) {
        const Layout layout = input_layout(i);
        if (staging_slot(i) >= 0 || layout.rows.stride == 0 || layout.columns.stride != 1) continue;
        const int line_columns = LINE_BYTES / bytes_of(layout.type) * layout.width;
#pragma unroll
        for (int slab = 0; slab < SLABS; ++slab) {
            const long long start =
                at.batch * layout.batch_stride +
                offset_along(layout.rows, min(at.row + slab * 64 + lane / 2, M - 1));
            for (int column = lane % 2 * line_columns; column < TILE_N;
                 column += 2 * line_columns) {
                const int element = min(at.column + column, N - 1) / layout.width;
                prefetch_line((const char*)tensors.in[i] +
                              (start + offset_along(layout.columns, element)) *
                                  bytes_of(layout.type));
            }
        }
    }
}

// Sends a warp's 16 x 64 results out through its next buffers.
DEVICE void store_chunk(const TensorMap& map, Type type, Shared shared, int& stores, Tile at,
                        const unsigned* packed) {
    const bool leader = threadIdx.x % 32 == 0;
    const int buffers = bytes_of(type) / 2;
#pragma unroll
    for (int half = 0; half < buffers; ++half, packed += 16) {
        const unsigned buffer = shared.buffer(stores++ & (STORE_BUFFERS - 1));
        if (leader) tma_store_wait<STORE_BUFFERS - 1>();
        __syncwarp();
#pragma unroll
        for (int i = 0; type != F32 && i < 4; ++i)
            store_matrices(matrices_at(buffer, i), packed + 4 * i);
#pragma unroll
        for (int p = 0; type == F32 && p < 8; ++p)
            asm volatile("st.shared.v2.b32 [%0], {%1, %2};" ::"r"(floats_of_pair(buffer, p)),
                         "r"(packed[2 * p]), "r"(packed[2 * p + 1])
                         : "memory");
        fence_for_tma();
        __syncwarp();
        if (leader) tma_store(map, buffer, at.column * buffers + half * 64, at.row, at.batch);
    }
}

constexpr int TILE_WARPS = PING_PONG ? 4 : 8;

// 0 in the block that runs this warp's epilogue.
DEVICE int split_role(int number) {
    return (number + SPLITS * TILE_WARPS - Shared::warp() % TILE_WARPS) % SPLITS;
}

// The blocks that share a tile's K also share its epilogue: each warp's rows go to one of them. The
// others leave their sums in memory and return false. All blocks run at once, so that one can wait.
DEVICE bool gather_splits(Accumulators& acc, const Tensors& tensors, int number) {
    constexpr int QUADS = SLABS * TILE_N / 8;
    const int lane = threadIdx.x % 32, warp = Shared::warp() % TILE_WARPS;
    const int place = (number / SPLITS * CLUSTER + cluster_rank()) * TILE_WARPS + warp;
    const int split = split_role(number);
    float4* sums = tensors.partial_sums + (long long)place * SPLITS * QUADS * 32 + lane;
    volatile unsigned& arrivals = tensors.arrivals[place];
    const auto quad = [&](int i) { return acc[i / (TILE_N / 8)] + i % (TILE_N / 8) * 4; };
    if (split != 0) {
#pragma unroll
        for (int i = 0; i < QUADS; ++i)
            __stcg(sums + (split * QUADS + i) * 32,
                   float4{quad(i)[0], quad(i)[1], quad(i)[2], quad(i)[3]});
        __threadfence();
        __syncwarp();
        if (lane == 0) atomicAdd(tensors.arrivals + place, 1);
        return false;
    }
    while (arrivals != SPLITS - 1) continue;
    __threadfence();
    __syncwarp();
    if (lane == 0) arrivals = 0;  // for the next launch
#pragma unroll
    for (int other = 1; other < SPLITS; ++other) {
#pragma unroll
        for (int i = 0; i < QUADS; ++i) {
            const float4 part = __ldcg(sums + (other * QUADS + i) * 32);
            quad(i)[0] += part.x, quad(i)[1] += part.y, quad(i)[2] += part.z, quad(i)[3] += part.w;
        }
    }
    return true;
}
