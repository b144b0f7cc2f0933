// ---- The epilogue on a warp's accumulators, which lie alike after wgmma and after mma.sync.
// A loop over registers needs a bound that depends on no Layout or Result. Otherwise the compiler
// may not unroll it, and then keeps the accumulators in memory.

constexpr int GROUP_M = SLABS * 64;  // the rows of four warps; a warp has 16 of every 64
// A row vector is read, and a result stored, in chunks of 64 columns. The last may be narrower.
constexpr int CHUNKS = (PART_N + 63) / 64, TAIL = PART_N % 64;

constexpr int CLUSTER = CLUSTER_M * CLUSTER_N;
constexpr int CLUSTER_ROWS = TILE_M * CLUSTER_M;
constexpr int CLUSTERS_N = (N + TILE_N * CLUSTER_N - 1) / (TILE_N * CLUSTER_N);

DEVICE int count_tiles(int rows) {
    return BATCH * ((rows + CLUSTER_ROWS - 1) / CLUSTER_ROWS) * CLUSTERS_N;
}

// With GROUPS, the most that there can be.
constexpr int TILES = BATCH * ((M + CLUSTER_ROWS - 1) / CLUSTER_ROWS + GROUPS) * CLUSTERS_N;

// The tiles of all products lie side by side, and are multiplied as one.
constexpr int SUMS = PRODUCTS * TILE_N / 2;
using Accumulators = float[SLABS][SUMS];

struct Tile {
    int batch, row, column;
    int group, end;  // with GROUPS: which it is in, and the row after that
};

DEVICE int cluster_rank() { return blockIdx.x % CLUSTER; }
DEVICE int cluster_row() { return cluster_rank() % CLUSTER_M; }
DEVICE int cluster_column() { return cluster_rank() / CLUSTER_M; }

// TMA is about ten times slower on lines outside a matrix than on those inside. So the last tiles
// move back to its edge, and compute some results a second time.
constexpr int COLUMN_STEP = SWAPPED ? 8 : WIDEST_GROUP > 16 ? WIDEST_GROUP : 16;
constexpr int LAST_COLUMN = N > TILE_N ? (N - TILE_N + COLUMN_STEP - 1) / COLUMN_STEP* COLUMN_STEP
                                       : 0;
constexpr bool RAGGED =
    RUNTIME_M || GROUPS > 0 || M < TILE_M || M % 8 != 0 || LAST_COLUMN + TILE_N != N;

// Tiles go down bands of clusters, so that those in flight together share A and B in L2.
DEVICE Tile tile_at(int rows, unsigned number) {
    const unsigned down = (rows + CLUSTER_ROWS - 1) / CLUSTER_ROWS;
    const unsigned batch = number / (down * CLUSTERS_N);
    number %= down * CLUSTERS_N;
    const unsigned top = number / (BAND * CLUSTERS_N) * BAND;
    number %= BAND * CLUSTERS_N;
    const unsigned height = min(unsigned(BAND), down - top);
    const int last_row = GROUPS > 0 ? rows : rows > TILE_M ? (rows - TILE_M + 7) / 8 * 8 : 0;
    return {RUNTIME_M || GROUPS > 0 ? 0 : int(batch),
            min(int((top + number % height) * CLUSTER_M + cluster_row()) * TILE_M, last_row),
            min(int(number / height * CLUSTER_N + cluster_column()) * TILE_N, LAST_COLUMN)};
}

// It is the same for a warp's 16 rows. It may change between them and the next, as a gate for each
// sequence does.
DEVICE bool is_row_vector(Layout layout) {
    return layout.width == 1 && layout.rows.stride == 0 && layout.columns.stride != 0 &&
           !is_wide_integer(layout.type) &&
           (layout.rows.period == 0 || (layout.rows.period % 16 == 0 && !RUNTIME_M));
}

DEVICE bool is_column_vector(Layout layout) {
    return layout.rows.stride != 0 && layout.columns.stride == 0 && layout.columns.period == 0 &&
           !is_wide_integer(layout.type);
}

// The calling lane's pair of the 8 columns at `position` of a tile, which starts on the period.
DEVICE unsigned read_table(const Tensors& tensors, int i, long long start, int position) {
    const int first = position * 8 % input_layout(i).columns.period;
    return __ldg((const unsigned*)tensors.in[i] + start / 2 + threadIdx.x % 4 + first / 2);
}

// Vectors such as a bias, read ahead of the main loop. Of a row vector, each lane holds two columns
// of a chunk, both in `x` if they have 16 bits. Of a column vector, it holds its own rows, and
// with HOLDS_TABLES its own pairs of a table.
struct Vectors {
    static constexpr bool CLAMP = RAGGED || TAIL > 0;

    float2 pairs[INPUTS + 1][SLABS][CHUNKS];
    unsigned row_bits[INPUTS + 1][2 * SLABS];  // to decode them here would be to wait for them
    unsigned tables[INPUTS + 1][2 * SLABS][HOLDS_TABLES ? SPAN / 8 : 1];

    DEVICE Vectors(const Tensors& tensors, Tile at) {
#pragma unroll
        for (int i = 0; i < INPUTS; ++i) {
            const Layout layout = input_layout(i);
#pragma unroll
            for (int j = 0; j < 2 * SLABS; ++j) {
                const int row = at.row + j / 2 * 64 + j % 2 * 8 + int(threadIdx.x % 32 / 4);
                const long long start = tensors.start_of<true>(i, at.batch, row);
                if (is_column_vector(layout))
                    row_bits[i][j] = read_bits(layout.type, tensors.in[i], start);
#pragma unroll
                for (int position = 0; HOLDS_TABLES && position < SPAN / 8; ++position)
                    if (is_table(i) && position * 8 < layout.columns.period)
                        tables[i][j][position] = read_table(tensors, i, start, position);
            }
#pragma unroll
            for (int j = 0; j < SLABS * CHUNKS; ++j) {
                const int slab = j / CHUNKS, chunk = j % CHUNKS;
                if (!is_row_vector(layout) || (slab > 0 && layout.rows.period == 0)) continue;
                const long long start = tensors.start_of<true>(i, at.batch, at.row + slab * 64);
                const int column = at.column + chunk * 64 + threadIdx.x % 32 * 2;
                float2& pair = pairs[i][slab][chunk];
                if (bytes_of(layout.type) == 2 && layout.access_width >= 2) {
                    Layout both = {F32, 2, 0, {}, {1}, 1};
                    if (layout.columns.period != 0)
                        both.columns = {1, layout.columns.period / 2, layout.columns.jump / 2};
                    pair = load_pair<CLAMP>(both, tensors.in[i], start / 2, column);
                } else {
                    pair = load_pair<CLAMP>(layout, tensors.in[i], start, column);
                }
            }
        }
    }

    // The calling lane's pair of the 8 columns at `position`.
    DEVICE float2 at(int i, int slab, int position) const {
        const Layout layout = input_layout(i);
        const int source = threadIdx.x % 4 + position % 8 * 4;
        const float2& pair = pairs[i][layout.rows.period == 0 ? 0 : slab][position / 8];
        const float x = __shfl_sync(~0u, pair.x, source);
        if (bytes_of(layout.type) == 2 && layout.access_width >= 2)
            return unpack(layout.type, __float_as_uint(x));
        return {x, __shfl_sync(~0u, pair.y, source)};
    }
};

// Among four neighbouring lanes, word j of lane l becomes word l of lane j.
DEVICE void transpose_quad(unsigned (&words)[4]) {
#pragma unroll
    for (int bit = 1; bit <= 2; bit *= 2) {
        const bool upper = threadIdx.x & bit;
#pragma unroll
        for (int low = 0; low < 4; ++low) {
            if (low & bit) continue;
            const unsigned got = __shfl_xor_sync(~0u, upper ? words[low] : words[low + bit], bit);
            words[low] = upper ? got : words[low];
            words[low + bit] = upper ? words[low + bit] : got;
        }
    }
}

// TMA moves the epilogue's tensors through swizzled buffers of 16 lines. A chunk of 16-bit values
// takes one, and a chunk of float32 two.
constexpr int LINE_BYTES = 128, BUFFER_BYTES = 16 * LINE_BYTES;

// The address of this lane's pair `p` in a chunk of float32.
DEVICE unsigned floats_of_pair(unsigned buffer, int p) {
    const int lane = threadIdx.x % 32, line = lane / 4 + p % 2 * 8;
    return buffer + p / 8 * BUFFER_BYTES + line * LINE_BYTES +
           ((p % 8 / 2 * 32 + lane % 4 * 8) ^ lane / 4 * 16);
}

// The same in a chunk of 16-bit values.
DEVICE unsigned halves_of_pair(unsigned buffer, int p) {
    const int lane = threadIdx.x % 32, line = lane / 4 + p % 2 * 8;
    return buffer + line * LINE_BYTES + (p / 2 ^ lane / 4) * 16 + lane % 4 * 4;
}

// A staged input is mostly taken into registers at once, which frees its buffer. These would need
// too many, so each pair is read as it is needed.
DEVICE bool is_read_late(int i) {
    return staging_slot(i) >= 0 && (input_layout(i).type == F32 || (SECTIONS > 1 && SPAN > 64));
}

// A warp's 16 x WIDTH elements, as `epilogue` sees them. A lane holds pairs of neighbouring
// columns: pair p lies in row lane / 4 + 8 * (p % 2), at column 2 * (lane % 4) + 8 * (p / 2).
template <int WIDTH>
struct Fragment {
    static constexpr int PAIRS = WIDTH / 4;

    const Tensors& tensors;
    const Vectors& vectors;
    Tile at;
    const float* acc;
    int slab, first_chunk;
    // 16-bit inputs that came through shared memory, four pairs at a time
    unsigned staged[INPUTS + 1][(PAIRS + 3) / 4 * 4];
    unsigned waiting_at[INPUTS + 1][(WIDTH + 63) / 64];  // the buffers of those that are read late
    unsigned packed[OUTPUTS][MOST_COPIES][2 * PAIRS];    // results that wait to be stored together
    float2 of_upper_row[INPUTS + 1][PAIRS / 2];

    // TMA needs rows that start on a multiple of 16 bytes. It clips ragged edges by itself.
    static DEVICE constexpr bool leaves_by_tma(Result result) {
        return SWAPPED || (HOPPER && WIDTH >= 64 && result.width == 1 && result.height == 1 &&
                           bytes_of(result.type) >= 2 && N * bytes_of(result.type) % 16 == 0 &&
                           (result.copies == 1 || result.period % 64 == 0) && !result.late &&
                           result.reordering == 0);
    }
    static DEVICE constexpr bool folds(Result result) { return result.fold.height < result.height; }
    // As after a `stack` of two values along a new last dimension.
    static DEVICE constexpr bool alternates(Result result) {
        return result.copies == 2 && result.period == 1 && !result.alike && result.height == 1 &&
               result.reordering == 0 && N % 2 == 0;
    }
    static DEVICE constexpr int pair_bytes(Result result) {
        return 2 * bytes_of(result.type) / result.width;
    }
    static DEVICE constexpr bool leaves_by_quads(Result result) {
        return !leaves_by_tma(result) && result.width <= 2 && pair_bytes(result) <= 4 &&
               result.copies == 1 && result.height == 1 && N % 16 == 0 && !result.late &&
               result.reordering == 0 && WIDTH % (pair_bytes(result) == 4 ? 32 : 64) == 0;
    }

    // The pair at place `p` among those of its section. A fragment holds whole heads.
    static DEVICE int pair(int p, int section) {
        constexpr int EACH = SECTION_N / 4;
        return SECTIONS == 1 ? p : (p / EACH * SECTIONS + section) * EACH + p % EACH;
    }
    DEVICE int row(int p) const { return at.row + threadIdx.x % 32 / 4 + p % 2 * 8; }
    DEVICE int column(int p) const { return at.column + threadIdx.x % 4 * 2 + p / 2 * 8; }
    DEVICE float2 product(int which, int p) const {
        return {acc[which * (TILE_N / 2) + 2 * p], acc[which * (TILE_N / 2) + 2 * p + 1]};
    }

    DEVICE float2 read(int i, int p) {
        const Layout layout = input_layout(i);
        if (is_read_late(i) && layout.type == F32) {
            float2 pair;
            asm volatile("ld.shared.v2.f32 {%0, %1}, [%2];"
                         : "=f"(pair.x), "=f"(pair.y)
                         : "r"(floats_of_pair(waiting_at[i][p / 16], p % 16)));
            return pair;
        }
        if (is_read_late(i))
            asm volatile("ld.shared.b32 %0, [%1];"
                         : "=r"(staged[i][p])
                         : "r"(halves_of_pair(waiting_at[i][p / 16], p % 16)));
        if (staging_slot(i) >= 0) return unpack(layout.type, staged[i][p]);
        if (is_table(i)) {
            const int position = p / 2 % (layout.columns.period / 8);
            if (HOLDS_TABLES)
                return unpack(layout.type, vectors.tables[i][2 * slab + p % 2][position]);
            const long long start = tensors.start_of<RAGGED>(i, at.batch, row(p));
            return unpack(layout.type, read_table(tensors, i, start, position));
        }
        if (is_column_vector(layout)) {
            const float value = decode(layout.type, vectors.row_bits[i][2 * slab + p % 2]);
            return {value, value};
        }
        if (!is_row_vector(layout))
            return load_pair<RAGGED>(layout, tensors.in[i],
                                     tensors.start_of<RAGGED>(i, at.batch, row(p)), column(p));
        if (p % 2 == 0) of_upper_row[i][p / 2] = vectors.at(i, slab, first_chunk * 8 + p / 2);
        return of_upper_row[i][p / 2];
    }

    DEVICE longlong2 integers(int i, int p) const {
        return tensors.integers<RAGGED>(i, at.batch, row(p), column(p));
    }

    template <int FROM, int TO>
    DEVICE void reduce(Reduction reduction, float (&values)[PAIRS / SECTIONS]) const {
        reduce_along_n<FROM, TO>(reduction, values);
    }
    template <int FROM, int TO, int VALUE_WIDTH>
    DEVICE void reduce_rows(Reduction reduction, float (&values)[PAIRS / SECTIONS]) const {
        reduce_along_m<FROM, TO, VALUE_WIDTH>(reduction, values);
    }

    // The output is a template parameter, since unused ways to store would slow the compiler a lot.
    template <int I, int COPY>
    DEVICE void write(int p, float2 pair) {
        constexpr Result result = result_layout(I);
        unsigned* bits = packed[I][COPY];
        if constexpr (folds(result) || (leaves_by_tma(result) && result.type == F32) ||
                      (alternates(result) && COPY == 0)) {
            bits[2 * p] = __float_as_uint(pair.x);
            bits[2 * p + 1] = __float_as_uint(pair.y);
        } else if constexpr (alternates(result)) {
            const unsigned* first = packed[I][0] + 2 * p;
            const float values[4] = {__uint_as_float(first[0]), pair.x, __uint_as_float(first[1]),
                                     pair.y};
            if (!RAGGED || (row(p) < tensors.rows() && column(p) < N))
                write_run<4>(result.type, tensors.out[I],
                             index_in(result, at.batch, row(p), column(p), 0), values);
        } else if constexpr (leaves_by_tma(result) || leaves_by_quads(result)) {
            bits[p] =
                result.width == 1 ? pack(result.type, pair.x, pair.y) : encode(result.type, pair.x);
        } else if (p / 2 * 8 % result.width == 0 && p % 2 * 8 % result.height == 0) {
            store_pair<RAGGED>(
                result, {tensors.out[I], tensors.rows(), at.batch, row(p), column(p), COPY}, pair);
        }
    }

    template <int I>
    DEVICE void store_folded() const {
        constexpr Result result = result_layout(I);
        constexpr int COPIES = result.alike ? 1 : result.copies;
#pragma unroll
        for (int j = 0; j < COPIES * (WIDTH / 64); ++j) {
            const int copy = j % COPIES, chunk = j / COPIES;
            float totals[16];
            fold_rows(result.fold.kind, packed[I][copy] + chunk * 32, totals);
            const int first = at.column + chunk * 64 + threadIdx.x % 32 * 2;
            store<2, RAGGED>(
                result, {tensors.out[I], tensors.rows(), at.batch, at.row, first, copy}, totals);
        }
    }

    // The four lanes of a row trade their pairs, so that each can store a run of 8 or 16 bytes.
    DEVICE void store_by_quads(int i) const {
        const Result result = result_layout(i);
        const int each = pair_bytes(result) == 4 ? 1 : 2;  // positions of 8 columns in a word
#pragma unroll
        for (int run = 0; run < PAIRS / 4; ++run) {
            if (run >= PAIRS / 4 / each) continue;
            const int first = run / 2 * 8 * each + run % 2;
            unsigned words[4];
#pragma unroll
            for (int j = 0; j < 4; ++j) {
                const unsigned* bits = packed[i][0] + first + 2 * each * j;
                words[j] = each == 1 ? bits[0] : __byte_perm(bits[0], bits[2], 0x5410);
            }
            transpose_quad(words);
            uint4 bytes = {words[0], words[1], words[2], words[3]};
            if (each == 2)
                bytes = {__byte_perm(words[0], words[1], 0x5410),
                         __byte_perm(words[2], words[3], 0x5410),
                         __byte_perm(words[0], words[1], 0x7632),
                         __byte_perm(words[2], words[3], 0x7632)};
            const int start = at.column + first / 2 * 8 + threadIdx.x % 4 * 8 * each;
            if (RAGGED && (row(first) >= tensors.rows() || start >= N)) continue;
            char* to = (char*)tensors.out[i] +
                       index_in(result, at.batch, row(first), start, 0) * bytes_of(result.type);
            if (pair_bytes(result) == 1)
                *(uint2*)to = {__byte_perm(bytes.x, bytes.y, 0x6420),
                               __byte_perm(bytes.z, bytes.w, 0x6420)};
            else
                *(uint4*)to = bytes;
        }
    }

    template <int I = 0>
    DEVICE void store_waiting() const {
        constexpr Result result = result_layout(I);
        if constexpr (leaves_by_quads(result)) store_by_quads(I);
        if constexpr (folds(result) && !result.late) store_folded<I>();
        if constexpr (I + 1 < OUTPUTS) store_waiting<I + 1>();
    }

    // Leaves the results that TMA takes in `packed`.
    DEVICE void finish() {
        epilogue<ChosenMath>(*this);
        store_waiting();
    }
};
