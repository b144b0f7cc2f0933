// ---- The scales of fp8 operands, if each step of K has its own. Places past an edge read the
// edge.

DEVICE const float* scale_of_row(const Tensors& tensors, int row, int step) {
    return (const float*)tensors.auxiliary[SWAPPED] + step * A_SCALE_STEP +
           unsigned(min(row, tensors.rows() - 1)) / A_SCALE_ROWS * A_SCALE_PITCH;
}

// `line` counts through the tile's columns in all parts of B.
DEVICE const float* scale_of_column(const Tensors& tensors, Tile tile, int line, int step) {
    const unsigned column = min(tile.column + line % TILE_N, N - 1) + line / TILE_N * N;
    return (const float*)tensors.auxiliary[!SWAPPED] + step * B_SCALE_STEP +
           column / B_SCALE_ROWS * B_SCALE_PITCH;
}

// Adds a step's sums for 8 columns, of which a lane has two, in two rows.
DEVICE void add_scaled(float* acc, const float* sums, float2 rows, float2 columns) {
    acc[0] += sums[0] * (rows.x * columns.x);
    acc[1] += sums[1] * (rows.x * columns.y);
    acc[2] += sums[2] * (rows.y * columns.x);
    acc[3] += sums[3] * (rows.y * columns.y);
}
