#pragma once

#include "core/gemm/GemmProblem.h"

namespace fxlens {

/// The card that a kernel is made for.
struct Target {
    int capability = 90;
    int multiprocessors = 132;
    bool portable = false;  ///< Take the mma.sync kernel even on Hopper.

    /// From "sm_90a" or "sm_86". Throws std::invalid_argument.
    static Target named(std::string_view architecture);
    std::string architecture() const;
    bool isHopper() const { return capability == 90; }
};

/// One shape of a kernel.
struct KernelConfig {
    enum class Kind : std::uint8_t {
        Cooperative,  ///< Hopper's two consumer warpgroups split each tile.
        PingPong,     ///< They take turns at whole tiles.
        Portable,     ///< mma.sync
    };
    static constexpr int kTileK = 64;

    Kind kind = Kind::Cooperative;
    int tileM = 128, tileN = 256;
    int cluster = 1;  ///< Blocks along M that share each tile of B.
    int splits = 1;   ///< Blocks that share the K of each tile.
    int staged = 0;   ///< Full-size captures that TMA brings into shared memory, a tile ahead.
    int stages = 0;
    int storeBuffers = 0;  ///< Each warp's, for results on their way out.

    bool isHopper() const { return kind != Kind::Portable; }
    int threads() const { return isHopper() ? 384 : 128; }
    /// How many times 16 rows each warp has.
    int slabs() const { return tileM / (kind == Kind::Cooperative ? 128 : 64); }
    /// Of A, for each tile: fewer than `tileM` if A has no more.
    int rowsLoaded(const GemmProblem& problem) const;
    int sharedBytes() const;
    /// One for each cluster's tile and part of K.
    std::int64_t jobs(const GemmProblem& problem) const;
    /// "ping-pong 128x192, 5 stages, cluster 2"
    std::string text() const;
};

/// The configurations worth trying, with the one that a cost model expects to win first.
std::vector<KernelConfig> candidateConfigs(const GemmProblem& problem, const Target& target);

}  // namespace fxlens
