// ---- Reading and writing the epilogue's tensors. Each is seen as BATCH x M x N / width: one of
// its elements stands for `width` neighbouring columns of the product.

DEVICE long long offset_along(Axis axis, unsigned index) {
    if (axis.period == 0) return index * axis.stride;
    return index / axis.period * axis.jump + index % axis.period * axis.stride;
}

struct Tensors {
    const void* in[INPUTS + 1];  // C++ has no empty array
    void* out[OUTPUTS];
    long long sizes[INPUTS + 1];  // with RUNTIME_M: each input's period along M, and then M
    const void* auxiliary[2];     // the block scales of A and B, or the offsets of groups
    float4* partial_sums;         // these three serve a kernel that splits K
    unsigned* arrivals;
    long long first_tile;  // of this launch

    DEVICE int rows() const { return RUNTIME_M || GROUPS > 0 ? int(sizes[INPUTS]) : M; }

    // Where a row of an input starts. With CLAMP, rows past the edge read the edge.
    template <bool CLAMP>
    DEVICE long long start_of(int i, int batch, int row) const {
        const Layout layout = input_layout(i);
        const unsigned index = CLAMP ? min(row, rows() - 1) : row, period = sizes[i];
        if (RUNTIME_M && layout.rows.period != 0)
            return index / period * layout.rows.jump + index % period * layout.rows.stride;
        return batch * layout.batch_stride + offset_along(layout.rows, index);
    }

    // A pair of an input of wide integers.
    template <bool CLAMP>
    DEVICE longlong2 integers(int i, int batch, int row, int column) const {
        const Layout layout = input_layout(i);
        const long long start = start_of<CLAMP>(i, batch, row);
        const auto at = [&](unsigned column) -> Integer {
            const unsigned element = (CLAMP ? min(column, N - 1) : column) / layout.width;
            const long long index = start + offset_along(layout.columns, element);
            if (layout.type == I16) return __ldg((const short*)in[i] + index);
            if (layout.type == U16) return __ldg((const unsigned short*)in[i] + index);
            if (layout.type == I32) return __ldg((const int*)in[i] + index);
            if (layout.type == U32) return __ldg((const unsigned*)in[i] + index);
            return __ldg((const Integer*)in[i] + index);
        };
        return {at(column), at(column + 1)};
    }
};

template <class T, int COUNT>
struct alignas(sizeof(T) * COUNT < 16 ? sizeof(T) * COUNT : 16) Run {
    T at[COUNT];
};

// No kernel writes what it reads. Saying so lets loads move ahead of the stores before them.
template <class Word, class Whole>
DEVICE Whole read_constant(const Whole* address) {
    Word words[sizeof(Whole) / sizeof(Word)];
    for (int i = 0; i < sizeof(Whole) / sizeof(Word); ++i)
        words[i] = __ldg((const Word*)address + i);
    Whole whole;
    memcpy(&whole, words, sizeof whole);
    return whole;
}

template <class T, int COUNT>
DEVICE void read_as(Type type, const void* base, long long index, float* values) {
    const auto* address = (const Run<T, COUNT>*)((const T*)base + index);
    Run<T, COUNT> run;
    if constexpr (sizeof run >= 16)
        run = read_constant<uint4>(address);
    else if constexpr (sizeof run == 8)
        run = read_constant<uint2>(address);
    else if constexpr (sizeof run == 4)
        run = read_constant<unsigned>(address);
    else if constexpr (sizeof run == 2)
        run = read_constant<unsigned short>(address);
    else
        run = read_constant<unsigned char>(address);
    for (int i = 0; i < COUNT; ++i) values[i] = decode(type, run.at[i]);
}

// `index` must be a multiple of COUNT.
template <int COUNT>
DEVICE void read_run(Type type, const void* base, long long index, float* values) {
    if (bytes_of(type) == 4) return read_as<unsigned, COUNT>(type, base, index, values);
    if (bytes_of(type) == 2) return read_as<unsigned short, COUNT>(type, base, index, values);
    read_as<unsigned char, COUNT>(type, base, index, values);
}

DEVICE unsigned read_bits(Type type, const void* base, long long index) {
    if (bytes_of(type) == 4) return __ldg((const unsigned*)base + index);
    if (bytes_of(type) == 2) return __ldg((const unsigned short*)base + index);
    return __ldg((const unsigned char*)base + index);
}

// A `Pair` is as wide as two values.
template <class One, class Pair, int COUNT>
DEVICE void write_as(Type type, void* base, long long index, const float* values) {
    if constexpr (COUNT == 1) {
        ((One*)base)[index] = encode(type, values[0]);
    } else {
        Run<Pair, COUNT / 2> run;
        for (int i = 0; i < COUNT / 2; ++i)
            run.at[i] = pack(type, values[2 * i], values[2 * i + 1]);
        *(Run<Pair, COUNT / 2>*)((One*)base + index) = run;
    }
}

template <int COUNT>
DEVICE void write_run(Type type, void* base, long long index, const float* values) {
    if (bytes_of(type) == 1)
        return write_as<unsigned char, unsigned short, COUNT>(type, base, index, values);
    if (bytes_of(type) == 2)
        return write_as<unsigned short, unsigned, COUNT>(type, base, index, values);
    Run<float, COUNT> run;
    for (int i = 0; i < COUNT; ++i) run.at[i] = values[i];
    *(Run<float, COUNT>*)((float*)base + index) = run;
}

// Reads COUNT elements of the row at `start`, from the one for `column` on. With CLAMP, places past
// the edge read the edge, for results that are dropped.
template <int COUNT, bool CLAMP>
DEVICE void load(Layout layout, const void* base, long long start, int column, float* values) {
    const int first = unsigned(column) / layout.width, length = N / layout.width;
    const auto index = [&](int element, int count) {
        return start + offset_along(layout.columns, CLAMP ? min(element, length - count) : element);
    };
    if (layout.access_width >= COUNT)
        return read_run<COUNT>(layout.type, base, index(first, COUNT), values);
#pragma unroll
    for (int i = 0; i < COUNT; ++i) read_run<1>(layout.type, base, index(first + i, 1), values + i);
}

template <bool CLAMP>
DEVICE float2 load_pair(Layout layout, const void* base, long long start, int column) {
    float values[2] = {};
    if (layout.width == 1)
        load<2, CLAMP>(layout, base, start, column, values);
    else
        load<1, CLAMP>(layout, base, start, column, values);
    if (layout.width > 1 && layout.width % 2 == 1)
        load<1, CLAMP>(layout, base, start, column + 1, values + 1);
    return {values[0], values[1]};
}

// Where one copy of a column lies in a row of the result, counted in the product's columns.
DEVICE int column_in(Result result, unsigned column, int copy) {
    if (result.copies == 1) return column;
    return column + (column / result.period * (result.copies - 1) + copy) * result.period;
}

DEVICE long long index_in(Result result, int batch, int row, int column, int copy) {
    const long long line = (long long)batch * (M / result.height) + unsigned(row) / result.height;
    return reordered(result.reordering,
                     line * ((N + result.width - 1) / result.width * result.copies) +
                         unsigned(column_in(result, column, copy)) / result.width);
}

// Whether neighbouring elements of one copy are neighbours in memory.
DEVICE bool has_runs(Result result) {
    return result.reordering == 0 && (result.copies == 1 || result.period > result.width);
}

// A place in a result, and which copy of it.
struct Target {
    void* base;
    int rows, batch, row, column, copy;
};

// Writes COUNT elements of a row-major result, as far as they are inside it. Without CLIP they must
// be, and no branch keeps later loads from starting early. Copies that are alike are all written.
template <int COUNT, bool CLIP = true>
DEVICE void store(Result result, Target to, const float* values) {
    if (CLIP && (to.row >= to.rows || to.column >= N)) return;
#pragma unroll
    for (int copy = 0; copy < MOST_COPIES; ++copy) {
        if (result.alike ? copy >= result.copies : copy != to.copy) continue;
        const long long index = index_in(result, to.batch, to.row, to.column, copy);
        if (N % (COUNT * result.width) == 0 && has_runs(result)) {
            write_run<COUNT>(result.type, to.base, index, values);
            continue;
        }
#pragma unroll
        for (int i = 0; i < COUNT; ++i) {
            const int column = to.column + i * result.width;
            const long long at =
                has_runs(result) ? index + i : index_in(result, to.batch, to.row, column, copy);
            if (column < N) write_run<1>(result.type, to.base, at, values + i);
        }
    }
}

// Of the pairs that share an element, the first writes it.
template <bool CLIP = true>
DEVICE void store_pair(Result result, Target to, float2 pair) {
    const float values[2] = {pair.x, pair.y};
    if (unsigned(to.row) % result.height != 0) return;
    if (result.width == 1)
        store<2, CLIP>(result, to, values);
    else if (unsigned(to.column) % result.width == 0)
        store<1, CLIP>(result, to, values);
}

// Whether the first kernel's epilogue gives a value for this copy.
DEVICE bool is_computed(Result result, int copy) {
    return !result.late && copy < (result.alike ? 1 : result.copies);
}

DEVICE float combine(Reduction reduction, float a, float b) {
    if (reduction == PROD) return a * b;
    return reduction == SUM ? a + b : reduction == MAX ? maximum(a, b) : minimum(a, b);
}

DEVICE float identity(Reduction reduction) {
    if (reduction == SUM || reduction == PROD) return reduction == PROD;
    return __uint_as_float(reduction == MAX ? 0xFF800000 : 0x7F800000);
}
