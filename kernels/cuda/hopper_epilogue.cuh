// ---- Shared memory, and how the epilogue's tensors pass through it. Each consumer warp has its
// own buffers and barriers, so that none waits for another, unless the operands are swapped.

constexpr int STAGE_BYTES = (TILE_M + B_LINES) * LINE_BYTES;
constexpr int WARPS = 4 * CONSUMERS;
constexpr int WARP_CHUNKS = SLABS * CHUNKS;
constexpr int TEAM = SWAPPED ? 4 : 1;  // warps that use each other's buffers
constexpr int WARP_BUFFERS = STORE_BUFFERS + STAGED * AHEAD;

struct Maps {
    TensorMap a, b[PRODUCTS], out[OUTPUTS], in[INPUTS + 1];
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
        return stage(STAGES) + WARPS * WARP_BUFFERS * BUFFER_BYTES + 8 * index;
    }
    DEVICE unsigned empty(int index) const { return full(STAGES + index); }
    DEVICE unsigned arrived(int of_warp, unsigned turn) const {
        return empty(STAGES + of_warp * AHEAD + turn % AHEAD);
    }
    DEVICE unsigned scales(int index) const {
        return arrived(WARPS, 0) + index * (TILE_M + B_LINES) * sizeof(float);
    }
};

// `at` is the corner of the warp's first 16 rows.
DEVICE Tile chunk_at(Tile at, int chunk) {
    return {at.batch, at.row + chunk / CHUNKS * 64, at.column + chunk % CHUNKS * 64};
}

// A warp's buffer holds lines of 64 columns, as they lie in memory.
struct Strip {
    int x, y, lines;
};

// That is the warp's chunk, unless the operands are swapped. Then the chunks of four warps make a
// square, which is transposed, and each warp moves a quarter of its lines.
DEVICE Strip strip_of(Tile at, int chunk) {
    const Tile corner = chunk_at(at, chunk);
    if (!SWAPPED) return {corner.column, corner.row, 16};
    const int before = Shared::warp() % 4 * 16;
    const int lines = max(0, min(16, PART_N - chunk % CHUNKS * 64 - before));
    return {corner.row - before, corner.column + before, lines};
}

// Barriers 1 and 2 serve PING_PONG.
DEVICE void team_sync() {
    if (SWAPPED)
        asm volatile("bar.sync %0, 128;" ::"r"(3 + Shared::warp() / 4) : "memory");
    else
        __syncwarp();
}

// What this lane gives ldmatrix or stmatrix for columns 16 * i to 16 * i + 15 of its chunk.
DEVICE unsigned matrices_at(unsigned buffer, int i) {
    const int lane = threadIdx.x % 32, quarter = Shared::warp() % 4;
    if (SWAPPED)
        return buffer + (i - quarter) * WARP_BUFFERS * BUFFER_BYTES +
               (lane / 16 * 8 + lane % 8) * LINE_BYTES +
               ((2 * quarter + lane / 8 % 2) ^ lane % 8) * 16;
    return buffer + lane % 16 * LINE_BYTES + ((2 * i + lane / 16) ^ lane % 8) * 16;
}

// Staged inputs pass through a ring that runs AHEAD chunks in front of the epilogue, from one tile
// into the next. A chunk's `turn` counts those that the warp had before it.
DEVICE void request_inputs(const Maps& maps, Shared shared, Tile at, int chunk, unsigned turn) {
    if (!elected()) return;
    const Strip strip = strip_of(at, chunk);
    const unsigned barrier = shared.arrived(Shared::warp(), turn);
    barrier_expect_bytes(barrier, STAGED * strip.lines * LINE_BYTES);
#pragma unroll
    for (int i = 0; i < INPUTS; ++i) {
        const Layout layout = input_layout(i);
        const int buffers = staging_slot(i) >= 0 ? bytes_of(layout.type) / 2 : 0;
        const int x = layout.columns.period != 0 ? strip.x % layout.columns.period : strip.x;
        const int y = layout.rows.period != 0 ? strip.y % layout.rows.period : strip.y;
        for (int half = 0; half < buffers; ++half)
            for (int line = 0; line < 16; line += BOX_LINES)
                if (line < strip.lines)
                    tma_load<false>(shared.input(staging_slot(i) + half, turn) + line * LINE_BYTES,
                                    maps.in[i], barrier, x * buffers + half * 64, y + line,
                                    layout.batch_stride != 0 ? at.batch : 0);
    }
}

// Before the warp's first tile.
DEVICE void prepare_epilogue(const Maps& maps, Shared shared, Tile at) {
    for (int chunk = 0; STAGED > 0 && chunk < AHEAD; ++chunk)
        request_inputs(maps, shared, at, chunk, chunk);
    for (int i = 0; i < OUTPUTS; ++i)
        if (Fragment<PART_N>::leaves_by_tma(result_layout(i)) && threadIdx.x == 128)
            prefetch_map(maps.out[i]);
}

// For chunk number `chunk` of the fragment.
template <int WIDTH>
DEVICE void receive_inputs(Fragment<WIDTH>& fragment, Shared shared, int chunk, unsigned turn) {
    constexpr int SIXTEENS = WIDTH < 64 ? (WIDTH + 15) / 16 : 4;
#pragma unroll
    for (int j = 0; j < TEAM && j < SIXTEENS; ++j)
        barrier_wait(shared.arrived(Shared::warp() / TEAM * TEAM + j, turn), turn / AHEAD % 2);
#pragma unroll
    for (int i = 0; i < INPUTS; ++i) {
        if (staging_slot(i) < 0) continue;
        const unsigned buffer = fragment.waiting_at[i][chunk] = shared.input(staging_slot(i), turn);
#pragma unroll
        for (int j = 0; j < SIXTEENS; ++j)
            if (!is_read_late(i))
                load_matrices(matrices_at(buffer, j), fragment.staged[i] + chunk * 16 + 4 * j);
    }
}

DEVICE bool reads_any_late() {
    for (int i = 0; i < INPUTS; ++i)
        if (is_read_late(i)) return true;
    return false;
}

// Brings the full-size inputs that are not staged into L2 while the main loop runs.
DEVICE void prefetch_inputs(const Tensors& tensors, Tile at) {
    const int lane = threadIdx.x % 32;
#pragma unroll
    for (int i = 0; i < INPUTS; ++i) {
        const Layout layout = input_layout(i);
        if (staging_slot(i) >= 0 || is_table(i)) continue;
        if (layout.rows.stride == 0 || layout.columns.stride != 1) continue;
        const int line_columns = LINE_BYTES / bytes_of(layout.type) * layout.width;
#pragma unroll
        for (int slab = 0; slab < SLABS; ++slab) {
            const long long start =
                tensors.start_of<true>(i, at.batch, at.row + slab * 64 + lane / 2);
            for (int column = lane % 2 * line_columns; column < PART_N;
                 column += 2 * line_columns) {
                const int element = min(at.column + column, N - 1) / layout.width;
                prefetch_line((const char*)tensors.in[i] +
                              (start + offset_along(layout.columns, element)) *
                                  bytes_of(layout.type));
            }
        }
    }
}

// TMA clips only at the edge of a matrix, so the warp itself stores a strip in which a group ends.
// Like TMA it counts in 16 bits.
DEVICE void store_until(int end, void* base, int pitch, unsigned buffer, int x, int y) {
    const int piece = threadIdx.x % 8;
    if (x + piece * 8 >= pitch) return;
#pragma unroll 1
    for (int line = threadIdx.x % 32 / 8; y + line < end; line += 4) {
        uint4 bytes;
        asm volatile("ld.shared.v4.b32 {%0, %1, %2, %3}, [%4];"
                     : "=r"(bytes.x), "=r"(bytes.y), "=r"(bytes.z), "=r"(bytes.w)
                     : "r"(buffer + line * LINE_BYTES + (piece ^ line % 8) * 16)
                     : "memory");
        ((uint4*)((short*)base + (long long)(y + line) * pitch + x))[piece] = bytes;
    }
}

// Sends a chunk of results out through the warp's next buffers, to each copy that is like this one.
template <int WIDTH>
DEVICE void store_chunk(const TensorMap& map, void* base, Result result, int copy, Shared shared,
                        int& stores, Tile at, int chunk, const unsigned* packed) {
    const Type type = result.type;
    const int buffers = bytes_of(type) / 2;
    const Strip strip = strip_of(at, chunk);
#pragma unroll
    for (int half = 0; half < 2; ++half, packed += 16) {
        if (half >= buffers) continue;
        const unsigned buffer = shared.buffer(stores++ & (STORE_BUFFERS - 1));
        if (elected()) tma_store_wait<STORE_BUFFERS - 1>();
        team_sync();
#pragma unroll
        for (int i = 0; i < 4 && 16 * i < WIDTH; ++i)
            if (type != F32) store_matrices(matrices_at(buffer, i), packed + 4 * i);
#pragma unroll
        for (int p = 0; p < 8; ++p)
            if (type == F32)
                asm volatile("st.shared.v2.b32 [%0], {%1, %2};" ::"r"(floats_of_pair(buffer, p)),
                             "r"(packed[2 * p]), "r"(packed[2 * p + 1])
                             : "memory");
        fence_for_tma();
        team_sync();
        const bool ends = GROUPS > 0 && strip.y + 16 > at.end;
        for (int like = 0; ends && like < (result.alike ? result.copies : 1); ++like)
            store_until(at.end, base, N * result.copies * buffers, buffer,
                        column_in(result, strip.x, copy + like) * buffers + half * 64, strip.y);
        if (GROUPS > 0) __syncwarp();
        if (!elected()) continue;
        for (int like = 0; !ends && like < (result.alike ? result.copies : 1); ++like) {
            if (RAGGED && result.copies > 1 && strip.x >= N) continue;
            const int x = column_in(result, strip.x, copy + like) * buffers + half * 64;
            for (int line = 0; line < 16; line += BOX_LINES)
                if (line < strip.lines)
                    tma_store(map, buffer + line * LINE_BYTES, x, strip.y + line, at.batch);
        }
        tma_store_commit();
    }
}
