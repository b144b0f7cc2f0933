// ---- Groups of rows, each with its own B. Only the device knows where they end, so each block
// works out their tiles for itself. The rows after the last group count as one more, whose product
// is zero: PyTorch leaves theirs undefined, but the epilogue may still mask it.

struct GroupStart {
    int row, tile;
};

__shared__ GroupStart group_starts[GROUPS + 2];

// The first warp fills the table. Offsets that fall, or pass the last row, make groups empty.
DEVICE void find_groups(const Tensors& tensors) {
    constexpr int ROUNDS = GROUPS / 32 + 1;
    const int lane = threadIdx.x;
    if (lane >= 32) return;
    int ends[ROUNDS];
#pragma unroll
    for (int i = 0; i < ROUNDS; ++i)
        ends[i] = 32 * i + lane < GROUPS ? __ldg((const int*)tensors.auxiliary[0] + 32 * i + lane)
                                         : tensors.rows();
    GroupStart before = {};
    if (lane == 0) group_starts[0] = before;
#pragma unroll
    for (int i = 0; i < ROUNDS; ++i) {
        int end = max(before.row, min(ends[i], tensors.rows()));
        for (int by = 1; by < 32; by *= 2) end = max(end, __shfl_up_sync(~0u, end, by));
        const int above = __shfl_up_sync(~0u, end, 1);
        int tiles = count_tiles(end - (lane == 0 ? before.row : above));
        for (int by = 1; by < 32; by *= 2) {
            const int earlier = __shfl_up_sync(~0u, tiles, by);
            if (lane >= by) tiles += earlier;
        }
        tiles += before.tile;
        if (32 * i + lane <= GROUPS) group_starts[32 * i + lane + 1] = {end, tiles};
        before = {__shfl_sync(~0u, end, 31), __shfl_sync(~0u, tiles, 31)};
    }
}

DEVICE int tiles_of_groups() { return group_starts[GROUPS + 1].tile; }
DEVICE bool is_after_groups(int tile) { return GROUPS > 0 && tile >= group_starts[GROUPS].tile; }

DEVICE Tile tile_in_group(int number) {
    int group = 0;
#pragma unroll
    for (int step = 1024; step > 0; step /= 2)
        if (step <= GROUPS && group_starts[min(group + step, GROUPS + 1)].tile <= number)
            group += step;
    const GroupStart start = group_starts[group];
    const int end = group_starts[group + 1].row;
    const Tile within = tile_at(end - start.row, number - start.tile);
    return {0, start.row + within.row, within.column, min(group, GROUPS - 1), end};
}

// As a tile's epilogue sees them. They end with its group, so that it stores no row of the next.
DEVICE Tensors tensors_of_group(Tensors tensors, Tile tile) {
    tensors.sizes[INPUTS] = tile.end;
    return tensors;
}

// Which of B's matrices a tile multiplies.
DEVICE int matrix_of(Tile tile) { return !B_BATCHED ? 0 : GROUPS > 0 ? tile.group : tile.batch; }
