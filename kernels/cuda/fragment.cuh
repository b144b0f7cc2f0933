// ---- The epilogue on a warp's accumulators, which lie alike after wgmma and after mma.sync.

constexpr int GROUP_M = SLABS * 64;  // the rows of four warps; a warp has 16 of every 64
constexpr int CHUNKS = TILE_N / 64;  // a row vector is read, and a result stored, 64 columns a time
constexpr int SPAN = WIDEST_GROUP > 64 ? WIDEST_GROUP : 64;

constexpr int CLUSTERS_M = (M + TILE_M * CLUSTER - 1) / (TILE_M * CLUSTER);
constexpr int TILES_N = (N + TILE_N - 1) / TILE_N;
constexpr int TILES = BATCH * CLUSTERS_M * TILES_N;

using Accumulators = float[SLABS][TILE_N / 2];

struct Tile {
    int batch, row, column;
};

DEVICE int cluster_rank() { return blockIdx.x % CLUSTER; }

// TMA is about ten times slower on lines outside a matrix than on those inside. So the last tiles
// move back to its edge, and compute some results a second time.
constexpr int COLUMN_STEP = WIDEST_GROUP > 16 ? WIDEST_GROUP : 16;
constexpr int LAST_ROW = M > TILE_M ? (M - TILE_M + 7) / 8 * 8 : 0;
constexpr int LAST_COLUMN = N > TILE_N ? (N - TILE_N + COLUMN_STEP - 1) / COLUMN_STEP* COLUMN_STEP
                                       : 0;
constexpr bool RAGGED = LAST_ROW + TILE_M != M || LAST_COLUMN + TILE_N != N;

// Tiles go down bands of 8 clusters, so that those in flight together share A and B in L2.
DEVICE Tile tile_at(unsigned number) {
    constexpr unsigned BAND = 8;
    const unsigned batch = number / (CLUSTERS_M * TILES_N);
    number %= CLUSTERS_M * TILES_N;
    const unsigned top = number / (BAND * TILES_N) * BAND;
    number %= BAND * TILES_N;
    const unsigned height = min(BAND, CLUSTERS_M - top);
    return {int(batch),
            min(int((top + number % height) * CLUSTER + cluster_rank()) * TILE_M, LAST_ROW),
            min(int(number / height) * TILE_N, LAST_COLUMN)};
}

DEVICE bool is_row_vector(Layout layout) {
    return layout.width == 1 && layout.rows.stride == 0 && layout.rows.period == 0 &&
           layout.columns.stride != 0;
}

// Row vectors such as a bias, read ahead of the main loop. Each lane holds two columns of a chunk,
// both in `x` if they have 16 bits.
struct RowVectors {
    float2 pairs[INPUTS + 1][CHUNKS];

    DEVICE RowVectors(const Tensors& tensors, Tile at) {
#pragma unroll
        for (int i = 0; i < INPUTS; ++i) {
            const Layout layout = input_layout(i);
            if (!is_row_vector(layout)) continue;
#pragma unroll
            for (int chunk = 0; chunk < CHUNKS; ++chunk) {
                const int column = at.column + chunk * 64 + threadIdx.x % 32 * 2;
                float2& pair = pairs[i][chunk];
                if (bytes_of(layout.type) == 2 && layout.access_width >= 2) {
                    Layout both = {F32, 2, layout.batch_stride / 2, {}, {1}, 1};
                    if (layout.columns.period != 0)
                        both.columns = {1, layout.columns.period / 2, layout.columns.jump / 2};
                    pair = load_pair<RAGGED>(both, tensors.in[i], at.batch, 0, column);
                } else {
                    pair = load_pair<RAGGED>(layout, tensors.in[i], at.batch, 0, column);
                }
            }
        }
    }

    // The calling lane's pair of the 8 columns at `position`.
    DEVICE float2 at(int i, int position) const {
        const Layout layout = input_layout(i);
        const int source = threadIdx.x % 4 + position % 8 * 4;
        const float x = __shfl_sync(~0u, pairs[i][position / 8].x, source);
        if (bytes_of(layout.type) == 2 && layout.access_width >= 2)
            return unpack(layout.type, __float_as_uint(x));
        return {x, __shfl_sync(~0u, pairs[i][position / 8].y, source)};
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

// A warp's 16 x SPAN elements, as `epilogue` sees them. A lane holds pairs of neighbouring columns:
// pair p lies in row lane / 4 + 8 * (p % 2), at column 2 * (lane % 4) + 8 * (p / 2).
struct Fragment {
    static constexpr int PAIRS = SPAN / 4;

    const Tensors& tensors;
    const RowVectors& vectors;
    Tile at;
    const float* acc;
    int first_chunk;
    unsigned staged[INPUTS + 1][PAIRS];  // inputs that came through shared memory
    unsigned packed[OUTPUTS][PAIRS];     // results that wait to be stored together
    float2 of_upper_row[INPUTS + 1];

    // TMA needs rows that start on a multiple of 16 bytes. It clips ragged edges by itself.
    static DEVICE bool leaves_by_tma(Result result) {
        return HOPPER && result.width == 1 && bytes_of(result.type) == 2 && N % 8 == 0;
    }
    static DEVICE int pair_bytes(Result result) { return 2 * bytes_of(result.type) / result.width; }
    static DEVICE bool leaves_by_quads(Result result) {
        return !leaves_by_tma(result) && result.width <= 2 && pair_bytes(result) <= 4 &&
               N % 16 == 0;
    }

    DEVICE int row(int p) const { return at.row + threadIdx.x % 32 / 4 + p % 2 * 8; }
    DEVICE int column(int p) const { return at.column + threadIdx.x % 4 * 2 + p / 2 * 8; }
    DEVICE float2 product(int p) const { return {acc[2 * p], acc[2 * p + 1]}; }

    DEVICE float2 read(int i, int p) {
        const Layout layout = input_layout(i);
        if (staging_slot(i) >= 0) return unpack(layout.type, staged[i][p]);
        if (!is_row_vector(layout))
            return load_pair<RAGGED>(layout, tensors.in[i], at.batch, row(p), column(p));
        if (p % 2 == 0) of_upper_row[i] = vectors.at(i, first_chunk * 8 + p / 2);
        return of_upper_row[i];
    }

    // Gives each pair the reduction of its group of WIDTH columns.
    template <int WIDTH>
    DEVICE void reduce(Reduction reduction, float (&values)[PAIRS]) const {
        constexpr int STEP = WIDTH > 8 ? WIDTH / 4 : 2;
#pragma unroll
        for (int group = 0; group < 2 * PAIRS / STEP; ++group) {
            float* first = values + group / 2 * STEP + group % 2;
            float total = first[0];
#pragma unroll
            for (int p = 2; p < STEP; p += 2) total = combine(reduction, total, first[p]);
            total = combine(reduction, total, __shfl_xor_sync(~0u, total, 1));
            if (WIDTH > 4) total = combine(reduction, total, __shfl_xor_sync(~0u, total, 2));
#pragma unroll
            for (int p = 0; p < STEP; p += 2) first[p] = total;
        }
    }

    DEVICE void write(int i, int p, float2 pair) {
        const Result result = result_layout(i);
        if (leaves_by_tma(result) || leaves_by_quads(result))
            packed[i][p] =
                result.width == 1 ? pack(result.type, pair.x, pair.y) : encode(result.type, pair.x);
        else if (p / 2 * 8 % result.width == 0)
            store_pair(result, tensors.out[i], at.batch, row(p), column(p), pair);
    }

    // The four lanes of a row trade their pairs, so that each can store a run of 8 or 16 bytes.
    DEVICE void store_by_quads(int i) const {
        const Result result = result_layout(i);
        const int each = pair_bytes(result) == 4 ? 1 : 2;  // positions of 8 columns in a word
#pragma unroll
        for (int run = 0; run < PAIRS / 4 / each; ++run) {
            const int first = run / 2 * 8 * each + run % 2;
            unsigned words[4];
#pragma unroll
            for (int j = 0; j < 4; ++j) {
                const unsigned* bits = packed[i] + first + 2 * each * j;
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
            if (RAGGED && (row(first) >= M || start >= N)) continue;
            char* to = (char*)tensors.out[i] +
                       index_in(result, at.batch, row(first), start) * bytes_of(result.type);
            if (pair_bytes(result) == 1)
                *(uint2*)to = {__byte_perm(bytes.x, bytes.y, 0x6420),
                               __byte_perm(bytes.z, bytes.w, 0x6420)};
            else
                *(uint4*)to = bytes;
        }
    }

    // Leaves the results that TMA takes in `packed`.
    DEVICE void finish() {
        epilogue<ChosenMath>(*this);
#pragma unroll
        for (int i = 0; i < OUTPUTS; ++i)
            if (leaves_by_quads(result_layout(i))) store_by_quads(i);
    }
};
