// ---- The ring of stages, each of which holds the operands for one step of K.

constexpr int TILE_K = 64;
constexpr int K_STEPS = (K + TILE_K - 1) / TILE_K;
constexpr int BOX_BYTES = 64 * LINE_BYTES;
constexpr int A_BYTES = TILE_M * LINE_BYTES;

// A place in the ring of stages.
struct Slot {
    int index = 0;
    unsigned parity = 0;

    DEVICE void advance() {
        if (++index < STAGES) return;
        index = 0;
        parity ^= 1;
    }
    DEVICE void skip(int steps) {
        parity ^= (index + steps) / STAGES & 1;
        index = (index + steps) % STAGES;
    }
};

// A stage is free once every warp that reads it, in every block of the cluster, has said so.
DEVICE void release(Shared shared, int stage) {
    const int lane = threadIdx.x % 32;
    if (lane < CLUSTER) barrier_arrive(shared.empty(stage), lane);
}
