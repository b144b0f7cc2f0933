#pragma once

#include <span>

#include "core/gemm/protocol/KernelTimeline.h"
#include "kernels/generate/KernelConfig.h"

/// What the timers of kernels/cuda/timers.cuh leave behind.
namespace fxlens {

/// A warpgroup's first and last are in nanoseconds and have no state. The others are in cycles.
struct Mark {
    std::uint32_t time = 0;
    /// The low 4 bits are the phase that starts, from 1. The others count the cycles waited so far.
    std::uint32_t state = 0;
};

struct TimedGrid {
    KernelConfig config;
    std::int64_t blocks = 0;
    std::int64_t resident = 0;  ///< The blocks that can run at once.
    int blocksTogether = 1;     ///< On one multiprocessor.

    /// A row of the log has a mark of each.
    std::size_t warpgroups() const {
        return static_cast<std::size_t>(blocks * config.threads() / 128);
    }
};

/// How many marks the log needs room for.
std::size_t logSizeOf(const GemmProblem& problem, const TimedGrid& grid);

/// All of the timeline but the times of whole calls and the flaw. `log` started as zeros.
gpu::KernelTimeline timelineOf(std::span<const Mark> log, const TimedGrid& grid);

}  // namespace fxlens
