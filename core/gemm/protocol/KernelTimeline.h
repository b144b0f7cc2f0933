#pragma once

#include <array>
#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

namespace fxlens::gpu {

/// What a warpgroup is doing. kernels/cuda/timers.cuh has them in the same order.
enum class WarpPhase : std::uint8_t {
    StartUp,
    Loading,
    Multiplying,
    Epilogue,
    Trading,  ///< Of partial sums, between the blocks that share a tile's K.
    WaitOperands,
    WaitTurn,   ///< At the tensor cores, which the other consumer has.
    WaitStage,  ///< For one that the consumers have read.
    Idle,
};

constexpr std::size_t kPhaseCount = static_cast<std::size_t>(WarpPhase::Idle) + 1;

/// "waiting for operands"
std::string_view wordsFor(WarpPhase phase);
bool isWaiting(WarpPhase phase);
/// What the waits within such a phase are for.
WarpPhase waitWithin(WarpPhase phase);

/// What the build with timers measured inside a kernel. Times are in microseconds.
struct KernelTimeline {
    struct Span {
        WarpPhase phase = WarpPhase::Idle;
        double start = 0, end = 0;  ///< From the start of the block.
        double waited = 0;          ///< The sum of the waits between its steps of K.
    };
    /// A warpgroup.
    struct Lane {
        std::string name;
        std::vector<Span> spans;
    };

    /// Why there is nothing else; empty if there is.
    std::string failure;
    std::int64_t block = 0;  ///< Whose `lanes` these are: the one that ran longest.
    std::vector<Lane> lanes;
    /// How the time of `resident` blocks divides. A moment counts as multiplying if any consumer
    /// does so.
    std::array<double, kPhaseCount> shares{};
    std::int64_t tiles = 1;           ///< Each share of K counts as one.
    std::int64_t resident = 1;        ///< The blocks that can run at once.
    std::int64_t blocksTogether = 1;  ///< On one multiprocessor.
    double kernel = 0;                ///< From the first block's start to the last one's end.
    double timedCall = 0, plainCall = 0;
    double megahertz = 0;
    std::string flaw;  ///< Of the build with timers.

    double& shareOf(WarpPhase phase) { return shares.at(static_cast<std::size_t>(phase)); }
    double shareOf(WarpPhase phase) const { return shares.at(static_cast<std::size_t>(phase)); }
    std::int64_t waves() const { return (tiles - 1) / resident + 1; }
    std::int64_t tilesOfLastWave() const { return (tiles - 1) % resident + 1; }
    /// The end of the last span.
    double duration() const;

    /// One sentence on what bounds the kernel, or on why that is not known.
    std::string bound() const;
    /// The last wave and the timers' cost, a line each.
    std::string details() const;
};

nlohmann::ordered_json timelineJson(const KernelTimeline& timeline);
/// Throws nlohmann::json::exception.
KernelTimeline timelineFrom(const nlohmann::ordered_json& json);

}  // namespace fxlens::gpu
