// ---- Split K: several blocks multiply one tile, each over a share of K, and trade their sums.

constexpr int TILE_WARPS = PING_PONG ? 4 : WARPS;
constexpr int PARTS = TILE_N / PART_N;

// The blocks that share a tile's K also share its epilogue: each takes PART_N columns of a warp's
// rows. If there are more blocks than parts, the idle ones differ from warp to warp.
DEVICE int part_of(int number) {
    return SPLITS == 1 ? 0 : (number + Shared::warp() % TILE_WARPS / TEAM * PARTS) % SPLITS;
}

// Where this warp meets those with the same rows in the other blocks.
DEVICE int meeting_of(int number) {
    return (number / SPLITS * CLUSTER + cluster_rank()) * TILE_WARPS + Shared::warp() % TILE_WARPS;
}

// Counters that share 32 bytes of L2 would wait for each other.
DEVICE unsigned* arrivals_of(const Tensors& tensors, int number) {
    return tensors.arrivals + meeting_of(number) * 8;
}

// Trades sums through memory, so that the first PART_N columns of `acc` hold this warp's part,
// whole. All blocks run at once, so that one can wait for the others.
DEVICE void trade_parts(Accumulators& acc, const Tensors& tensors, int number) {
    constexpr int QUADS = SLABS * PART_N / 8;
    const int lane = threadIdx.x % 32, split = number % SPLITS, mine = part_of(number);
    const auto quad = [&](int part, int i) {
        return acc[i / (PART_N / 8)] + part * (PART_N / 2) + i % (PART_N / 8) * 4;
    };
    const auto place = [&](int part, int from, int i) {
        return tensors.partial_sums + lane +
               (((meeting_of(number) * PARTS + part) * SPLITS + from) * QUADS + i) * 32;
    };
    float4 own[QUADS];
#pragma unroll
    for (int part = 0; part < PARTS; ++part) {
#pragma unroll
        for (int i = 0; i < QUADS; ++i) {
            const float* sums = quad(part, i);
            const float4 values{sums[0], sums[1], sums[2], sums[3]};
            if (part == 0 || part == mine) own[i] = values;
            if (part != mine) __stcg(place(part, split, i), values);
        }
    }
    // The count goes twice round, and its half says when all have come. So it needs no reset.
    __syncwarp();
    if (lane == 0) {
        unsigned* arrivals = arrivals_of(tensors, number);
        const unsigned before = count_arrival(arrivals, 2 * SPLITS - 1);
        if (mine < PARTS && before % SPLITS != SPLITS - 1)
            while (read_arrivals(arrivals) / SPLITS == before / SPLITS) continue;
    }
    __syncwarp();
    if (mine >= PARTS) return;
    // One order of summing, whoever does it: tiles that overlap must agree.
#pragma unroll
    for (int from = 0; from < SPLITS; ++from) {
#pragma unroll
        for (int i = 0; i < QUADS; ++i) {
            const float4 values = from == split ? own[i] : __ldcg(place(mine, from, i));
            float* sums = quad(0, i);
            if (from == 0)
                sums[0] = values.x, sums[1] = values.y, sums[2] = values.z, sums[3] = values.w;
            else
                sums[0] += values.x, sums[1] += values.y, sums[2] += values.z, sums[3] += values.w;
        }
    }
}
