#pragma once

#include "kernels/generate/GemmProblem.h"

namespace fxlens {

/// One shape of the Hopper kernel.
struct KernelConfig {
    static constexpr int kThreads = 384;
    static constexpr int kTileK = 64;

    int tileM = 128, tileN = 256;
    int cluster = 1;  ///< Blocks along M that share each tile of B.
    /// The two consumer warpgroups take turns at whole tiles, instead of splitting each one.
    bool pingPong = false;

    /// As many as fit into shared memory.
    int stages() const;
    /// Each warp's buffers for results on their way out.
    int storeBuffers() const;
    int sharedBytes() const;
    std::int64_t clusterTiles(const GemmProblem& problem) const;
    /// "ping-pong 128x192, 5 stages, cluster 2"
    std::string text() const;
};

/// The configurations worth trying, with the one that a cost model expects to win first.
std::vector<KernelConfig> candidateConfigs(const GemmProblem& problem, int multiprocessors = 132);

}  // namespace fxlens
