#pragma once

#include <array>

#include "kernels/generate/Orientation.h"

namespace fxlens {

constexpr std::int64_t ceilDiv(std::int64_t count, std::int64_t size) {
    return (count + size - 1) / size;
}

/// The card that a kernel is made for.
struct Target {
    int capability = 90;
    bool portable = false;  ///< Take the mma.sync kernel even on Hopper.
    /// Blocks that share K wait for each other, which is safe only while nothing else runs.
    bool splitsK = true;
    /// How many clusters of 1 to 4 blocks run at once. It differs between cards of one model.
    std::array<int, 4> clusters{132, 66, 39, 30};

    /// From "sm_90a" or "sm_86". Throws std::invalid_argument.
    static Target named(std::string_view architecture);
    std::string architecture() const;
    bool isHopper() const { return capability == 90; }
    int resident(int blocks) const { return clusters.at(static_cast<std::size_t>(blocks) - 1); }
};

/// One shape of a kernel.
struct KernelConfig {
    enum class Kind : std::uint8_t {
        Cooperative,  ///< Hopper's two or three consumer warpgroups split each tile.
        PingPong,     ///< Two take turns at whole tiles.
        Portable,     ///< mma.sync
    };
    static constexpr int kTileK = 64;

    Kind kind = Kind::Cooperative;
    int tileM = 128, tileN = 256;
    /// See Orientation. M, N, A and B are the kernel's here, and not the problem's.
    bool swapped = false;
    int clusterM = 1;  ///< Blocks along M that share each tile of B.
    int clusterN = 1;  ///< Blocks along N that share each tile of A.
    int splits = 1;    ///< Blocks that share the K of each tile.
    /// How many chunks of the full-size captures TMA holds ready for each warp. With 0 they are
    /// read from memory.
    int ahead = 0;
    int stages = 0;
    int partN = 0;         ///< The columns of a tile whose epilogue one of the `splits` runs.
    int storeBuffers = 0;  ///< Each warp's, for results on their way out.
    int inputBuffers = 0;  ///< For each of the chunks that are held ready.
    int band = 0;          ///< How many clusters along M the tiles are walked down at a time.
    int linesA = 0;        ///< Loaded for each step of K: fewer than `tileM` if A has no more rows.
    int linesB = 0;        ///< More than `tileN` if B comes in boxes of 64 columns.
    int parts = 1;         ///< Of B. A tile has `tileN` columns of each, and `linesB` counts all.
    /// If the kernel promotes, the columns of each piece whose sums the tensor cores hand over.
    int promotedN = 0;
    int scaleBytes = 0;  ///< Of block scales, in each stage.
    /// The registers that each thread gives to tables, which it then reads before the main loop.
    int tableRegisters = 0;

    bool isHopper() const { return kind != Kind::Portable; }
    /// The warpgroups that multiply.
    int consumers() const { return kind == Kind::Cooperative && tileM == 192 ? 3 : 2; }
    int threads() const { return 128 * (isHopper() ? 1 + consumers() : 1); }
    /// For each thread of a consumer.
    int registers() const { return consumers() == 2 ? 240 : 160; }
    /// The least of those that an epilogue needs besides the accumulators.
    int spareRegisters() const { return consumers() == 2 ? 48 : 40; }
    int accumulators() const { return slabs() * tileN * parts / 2; }
    /// Of one wgmma.
    int multipliedN() const { return promotedN > 0 ? promotedN : tileN * parts; }
    /// How many times 16 rows each warp has.
    int slabs() const { return tileM / 64 / (kind == Kind::Cooperative ? consumers() : 1); }
    /// Of 16 rows by 64 columns, in a warp's part of a tile.
    int chunks() const { return slabs() * ((partN + 63) / 64); }
    /// Of each box in which TMA moves the epilogue's tensors.
    int boxLines() const { return partN % 16 == 0 ? 16 : 8; }
    int cluster() const { return clusterM * clusterN; }
    bool hasTileOf(const KernelConfig& other) const {
        return kind == other.kind && tileM == other.tileM && tileN == other.tileN &&
               swapped == other.swapped;
    }
    int sharedBytes() const;
    std::int64_t clustersAlongM(const GemmProblem& problem) const;
    std::int64_t clustersAlongN(const GemmProblem& problem) const;
    /// One for each cluster's tile and part of K.
    std::int64_t jobs(const GemmProblem& problem) const;
    /// "ping-pong 128x192, 5 stages, cluster 2"
    std::string text() const;
};

/// The lines of each box of an operand that one of `sharers` blocks fetches for all of them.
int shareOf(const GemmOperand& operand, int lines, int sharers);

/// Completes a configuration of which everything up to `ahead` is chosen.
/// Shared memory is filled with stages, and then with store buffers.
KernelConfig fitted(KernelConfig config, const GemmProblem& problem);

}  // namespace fxlens
