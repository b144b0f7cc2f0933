// The factors are fitted to an H100's times for some 40 configurations of each of 34 problems.

#include "kernels/generate/CostModel.h"

#include <algorithm>
#include <cmath>

namespace fxlens {
namespace {

/// One step of 64 in K, which the tensor cores, shared memory or L2 bound.
double stepCycles(const KernelConfig& config, const GemmProblem& problem, double busyShare) {
    const double rows = config.tileM, columns = config.tileN;
    const double multiplying = config.isHopper()
                                   ? std::max(rows * columns / 32, rows / 64 * (64 + columns))
                                   : rows * columns / 16;
    const double linesA = config.linesA, linesB = config.linesB;
    const double offLines = !problem.b.kMajor && config.tileN % 64 != 0 ? 1.4 : 1;
    const double fetched = linesA / config.clusterN + linesB / config.clusterM * offLines;
    const double loading = std::max(3 * busyShare * fetched, 1.67 * (linesA + linesB));
    const double starving = config.stages < 4 ? 1.05 : 1;
    return (std::max(multiplying, loading) + 0.17 * std::min(multiplying, loading)) * starving + 8;
}

double epilogueCycles(const KernelConfig& config, const GemmProblem& problem) {
    double storedByTma = 0, storedDirectly = 0, read = 0;  // bytes for each element
    for (const GemmProblem::Output& output : problem.outputs)
        (config.isHopper() && problem.storesThroughTma(output) ? storedByTma : storedDirectly) +=
            infoOf(output.dtype).bytes / static_cast<double>(output.value.width);
    for (const Capture& capture : problem.captures)
        if (capture.view.stride[2] != 0 && capture.view.stride[4] != 0)
            read += infoOf(capture.view.dtype).bytes / static_cast<double>(capture.width);
    const double staged = 2.0 * config.inputBuffers, unstaged = std::max(0.0, read - staged);
    const auto operations =
        static_cast<double>(std::ranges::count(problem.neededInstructions(), true));

    const double rows = config.tileM;
    double cycles = rows * config.tileN *
                    (0.002 * operations + 0.025 * storedByTma + 0.092 * storedDirectly +
                     0.074 * staged + 0.092 * unstaged);
    cycles += 0.035 * rows * (config.tileN % 64) * storedByTma;
    if (config.ahead > 0) cycles += 60.0 * (config.chunks() - config.ahead) / config.ahead;
    // With 192 accumulators, few registers are left for a second result or a long program.
    if (config.slabs() * config.tileN > 256 &&
        (storedByTma + storedDirectly + unstaged > 2 || operations > 40))
        cycles *= 1.4;
    if (config.splits > 1)
        cycles += 1700 + config.tileN * (0.06 * config.linesA + 11.6 * config.splits);
    return cycles;
}

}  // namespace

double estimatedCycles(const KernelConfig& config, const GemmProblem& problem,
                       const Target& target) {
    const std::int64_t jobs = config.jobs(problem);
    const auto waves = static_cast<double>(ceilDiv(jobs, target.resident(config.cluster())));
    const double busyShare =
        std::min(1.0, static_cast<double>(jobs * config.cluster()) / target.resident(1));
    const auto steps =
        static_cast<double>(ceilDiv(problem.k, std::int64_t{KernelConfig::kTileK} * config.splits));
    const bool pingPong = config.kind == KernelConfig::Kind::PingPong;
    const double alone = pingPong && waves == 1 ? 1.02 : 1;
    const double mainLoop = steps * stepCycles(config, problem, busyShare) * alone;
    const double epilogue = epilogueCycles(config, problem);
    // One warpgroup's epilogue runs partly under the other's main loop.
    const double working =
        pingPong && config.splits == 1
            ? waves * std::max(mainLoop, 0.8 * (mainLoop + 1.1 * epilogue)) + 1.1 * epilogue
            : waves * (mainLoop + epilogue);
    // Near the time that memory needs, differences fade.
    const double streaming = problem.bytesMoved() / 1670;
    const double starting = config.cluster() > 1 ? 600 : 0;
    return starting + std::pow(std::pow(working, 4) + std::pow(streaming, 4), 0.25);
}

}  // namespace fxlens
