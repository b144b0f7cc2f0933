// ---- Passes: the kernels that follow the first, for reductions that it cannot hold. Each fills
// one output. They loop over their work, so any grid of PASS_THREADS threads a block will do.

constexpr int PASS_THREADS = 256;

// One pair of columns in each section, as `late_epilogue` sees it.
struct Element {
    static constexpr int PAIRS = SECTIONS;

    const Tensors& tensors;
    const void* products;  // one after the other, if the first kernel read them from memory
    Type product_type;
    int batch, row, first_column, wanted_section, wanted_copy;
    float2 value;

    static DEVICE int pair(int, int section) { return section; }
    DEVICE int column(int p) const { return first_column + p * SECTION_N; }
    DEVICE float2 product(int which, int p) const {
        return load_pair<true>({product_type, 1, 0, {}, {1}, N % 2 == 0 ? 2 : 1}, products,
                               (((long long)which * BATCH + batch) * M + row) * N, column(p));
    }
    DEVICE float2 read(int i, int p) const {
        return load_pair<true>(input_layout(i), tensors.in[i],
                               tensors.start_of<false>(i, batch, row), column(p));
    }
    DEVICE longlong2 integers(int i, int p) const {
        return tensors.integers<true>(i, batch, row, column(p));
    }
    // What an earlier kernel left in an output.
    DEVICE float2 kept(int i, int p) const {
        const auto at = [&](int column) {
            return __ldg((const float*)tensors.out[i] +
                         index_in(result_layout(i), batch, row, min(column, N - 1), 0));
        };
        return {at(column(p)), at(column(p) + 1)};
    }
    template <int I, int COPY>
    DEVICE void write(int p, float2 pair) {
        if (COPY == wanted_copy && p == wanted_section) value = pair;
    }
};

// The value of output I at a column; if its width is 1, also that at the next.
template <int I, class Math>
DEVICE float2 value_at(Element element, int column) {
    element.wanted_section = SECTIONS == 1 ? 0 : column / SECTION_N % SECTIONS;
    element.first_column = (column & ~1) - element.wanted_section * SECTION_N;
    late_epilogue<I, Math>(element);
    return column % 2 == 0 ? element.value : float2{element.value.y};
}

// Each element of output I gets TEAM threads, which combine the values in its block in a fixed
// order. With WIDE, the products and the outputs are float32.
template <int I, int TEAM, class Math, bool WIDE>
DEVICE void run_pass(const void* products, const Tensors& tensors) {
    constexpr int SLOTS = PASS_THREADS / TEAM;
    Result result = result_layout(I);
    if (WIDE) result.type = F32;
    const Fold fold = result.fold;
    const int step = result.width == 1 ? 2 : result.width, units = (N + step - 1) / step;
    const int across = (result.width + fold.width - 1) / fold.width;
    const long long values = (long long)across * (result.height / fold.height);
    const int lines = tensors.rows() / result.height;
    const long long count = (long long)BATCH * lines * units;
    // Neighbouring threads read neighbouring columns.
    const int member = across > 1 ? threadIdx.x % TEAM : threadIdx.x / SLOTS;
    const int slot = across > 1 ? threadIdx.x / TEAM : threadIdx.x % SLOTS;
    const auto both = [&](float2 a, float2 b) {
        return float2{combine(fold.kind, a.x, b.x), combine(fold.kind, a.y, b.y)};
    };
    for (long long first = blockIdx.x * SLOTS; first < count; first += gridDim.x * SLOTS) {
        const long long unit = min(first + slot, count - 1), line = unit / units;
        const int batch = BATCH == 1 ? 0 : line / lines;
        const int row = (line - (long long)batch * lines) * result.height,
                  column = unit % units * step;
#pragma unroll
        for (int copy = 0; copy < (result.alike ? 1 : result.copies); ++copy) {
            float2 total{identity(fold.kind), identity(fold.kind)};
#pragma unroll 4
            for (long long j = member; j < values; j += TEAM) {
                const int at = column + j % across * fold.width;
                if (at >= N) continue;
                const float2 value =
                    value_at<I, Math>({tensors, products, WIDE ? F32 : PRODUCT, batch,
                                       int(row + j / across * fold.height), 0, 0, copy},
                                      at);
                total = values == 1 ? value : both(total, value);
            }
            if constexpr (TEAM > 1) {
                __shared__ float2 totals[PASS_THREADS];
                for (int half = TEAM / 2; half > 0; half /= 2) {
                    totals[threadIdx.x] = total;
                    __syncthreads();
                    if (member < half)
                        total = both(total, totals[threadIdx.x + half * (across > 1 ? 1 : SLOTS)]);
                    __syncthreads();
                }
            }
            const Target to{tensors.out[I], tensors.rows(), batch, row, column, copy};
            const float pair[2] = {total.x, total.y};
            if (member != 0 || first + slot >= count) continue;
            if (result.width == 1)
                store<2>(result, to, pair);
            else
                store<1>(result, to, pair);
        }
    }
}

template <int I, bool WIDE>
DEVICE void clear(const Tensors& tensors, long long elements) {
    const long long bytes = elements * (WIDE ? 4 : bytes_of(result_layout(I).type));
    for (long long at = blockIdx.x * PASS_THREADS + threadIdx.x; at < bytes;
         at += gridDim.x * PASS_THREADS)
        ((char*)tensors.out[I])[at] = 0;
}
