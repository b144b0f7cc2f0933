// ---- Hopper's instructions. Shared memory goes by its 32-bit address.

struct alignas(64) TensorMap {
    unsigned char opaque[128];
};

DEVICE void barrier_init(unsigned barrier, int arrivals) {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(barrier), "r"(arrivals));
}

DEVICE void barrier_expect_bytes(unsigned barrier, int bytes) {
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(barrier), "r"(bytes)
                 : "memory");
}

// Arrives at the barrier of block `rank` of the cluster.
DEVICE void barrier_arrive(unsigned barrier, int rank) {
    if (CLUSTER == 1)
        asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(barrier) : "memory");
    else
        asm volatile(
            "{ .reg .b32 remote; mapa.shared::cluster.u32 remote, %0, %1;"
            "mbarrier.arrive.shared::cluster.b64 _, [remote]; }" ::"r"(barrier),
            "r"(rank)
            : "memory");
}

DEVICE void barrier_wait(unsigned barrier, unsigned parity) {
    asm volatile(
        "{ .reg .pred done; retry: mbarrier.try_wait.parity.shared::cta.b64 done, [%0], %1;"
        "@!done bra retry; }" ::"r"(barrier),
        "r"(parity)
        : "memory");
}

// Orders no memory access, and so does not wait for stores to land.
DEVICE void cluster_sync() {
    asm volatile("barrier.cluster.arrive.relaxed; barrier.cluster.wait;" ::: "memory");
}

// True in one lane, always the same. Behind it, the compiler calls TMA without a loop over lanes.
DEVICE bool elected() {
    unsigned chosen;
    asm volatile("{ .reg .pred p; elect.sync _|p, 0xffffffff; selp.u32 %0, 1, 0, p; }"
                 : "=r"(chosen));
    return chosen;
}

DEVICE void prefetch_map(const TensorMap& map) {
    asm volatile("prefetch.tensormap [%0];" ::"l"(&map) : "memory");
}

// With MULTICAST the box, and the bytes that the barrier counts, reach the cluster's `blocks`.
template <bool MULTICAST>
DEVICE void tma_load(unsigned to, const TensorMap& map, unsigned barrier, int x, int y, int z,
                     short blocks = 0) {
    if (MULTICAST)
        asm volatile(
            "cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes"
            ".multicast::cluster [%0], [%1, {%3, %4, %5}], [%2], %6;" ::"r"(to),
            "l"(&map), "r"(barrier), "r"(x), "r"(y), "r"(z), "h"(blocks)
            : "memory");
    else
        asm volatile(
            "cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes"
            " [%0], [%1, {%3, %4, %5}], [%2];" ::"r"(to),
            "l"(&map), "r"(barrier), "r"(x), "r"(y), "r"(z)
            : "memory");
}

DEVICE void tma_store(const TensorMap& map, unsigned from, int x, int y, int z) {
    // A result that L2 cannot keep anyway should not push the operands out of it.
    constexpr bool OVERFLOWS_L2 = 2ll * BATCH * M * N > 40 << 20;
    if (OVERFLOWS_L2)
        asm volatile(
            "{ .reg .b64 policy; createpolicy.fractional.L2::evict_first.b64 policy;"
            "cp.async.bulk.tensor.3d.global.shared::cta.bulk_group.L2::cache_hint"
            " [%0, {%2, %3, %4}], [%1], policy; }" ::"l"(&map),
            "r"(from), "r"(x), "r"(y), "r"(z)
            : "memory");
    else
        asm volatile(
            "cp.async.bulk.tensor.3d.global.shared::cta.bulk_group [%0, {%2, %3, %4}], [%1];" ::"l"(
                &map),
            "r"(from), "r"(x), "r"(y), "r"(z)
            : "memory");
}

DEVICE void tma_store_commit() { asm volatile("cp.async.bulk.commit_group;" ::: "memory"); }

// Waits until at most PENDING of this thread's stores still read shared memory.
template <int PENDING>
DEVICE void tma_store_wait() {
    asm volatile("cp.async.bulk.wait_group.read %0;" ::"n"(PENDING) : "memory");
}

// Stores a 16x16 tile of 16-bit values; each lane gives the address of 8 of them. This and the next
// transpose each quarter if the operands are swapped.
DEVICE void store_matrices(unsigned address, const unsigned* values) {
    if (SWAPPED)
        asm volatile(
            "stmatrix.sync.aligned.m8n8.x4.trans.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(address),
            "r"(values[0]), "r"(values[1]), "r"(values[2]), "r"(values[3])
            : "memory");
    else
        asm volatile(
            "stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(address),
            "r"(values[0]), "r"(values[1]), "r"(values[2]), "r"(values[3])
            : "memory");
}

DEVICE void load_matrices(unsigned address, unsigned* values) {
    if (SWAPPED)
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                     : "=r"(values[0]), "=r"(values[1]), "=r"(values[2]), "=r"(values[3])
                     : "r"(address)
                     : "memory");
    else
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                     : "=r"(values[0]), "=r"(values[1]), "=r"(values[2]), "=r"(values[3])
                     : "r"(address)
                     : "memory");
}

// Puts this thread's reads and writes of shared memory before those that TMA makes later.
DEVICE void fence_for_tma() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }

// Adds one, or goes from `last` to 0, and returns the count before. It is also a fence.
DEVICE unsigned count_arrival(unsigned* counter, unsigned last) {
    unsigned before;
    asm volatile("atom.acq_rel.gpu.global.inc.u32 %0, [%1], %2;"
                 : "=r"(before)
                 : "l"(counter), "r"(last)
                 : "memory");
    return before;
}

DEVICE unsigned read_arrivals(const unsigned* counter) {
    unsigned count;
    asm volatile("ld.acquire.gpu.global.u32 %0, [%1];" : "=r"(count) : "l"(counter) : "memory");
    return count;
}

DEVICE void prefetch_line(const void* address) {
    asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
}

// Describes a tile with the 128-byte swizzle to wgmma: groups of 8 lines lie 1024 bytes apart, and
// an operand that is not K-major continues after 64 elements in the next box of 8192 bytes.
DEVICE unsigned long long matrix_descriptor(unsigned address) {
    return (address & 0x3FFFF) >> 4 | (8192ull >> 4) << 16 | (1024ull >> 4) << 32 | 1ull << 62;
}

template <int PENDING>
DEVICE void wgmma_wait() {
    asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(PENDING) : "memory");
}
