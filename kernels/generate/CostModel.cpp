// The factors are a least-squares fit to an H100's times for some 37 configurations of each of 81
// problems, most of them random as in tests/gpu/bench_kernels.py. Fast configurations
// weigh most.
// Those for unstaged captures, mma.sync, promotion and groups are not fitted.

#include "kernels/generate/CostModel.h"

#include <algorithm>
#include <cmath>
#include <functional>

namespace fxlens {
namespace {

/// The largest of several bounds, and a little more where another comes close to it.
double slowestOf(std::initializer_list<double> bounds) {
    constexpr double kSharpness = 8;
    double sum = 0;
    for (const double bound : bounds) sum += std::pow(bound, kSharpness);
    return std::pow(sum, 1 / kSharpness);
}

/// How the clusters cover the product.
struct Grid {
    Grid(const KernelConfig& config, const GemmProblem& problem, const Target& target)
        : product(problem, config.swapped),
          rows(static_cast<double>(config.clustersAlongM(problem))),
          columns(static_cast<double>(config.clustersAlongN(problem))),
          jobs(static_cast<double>(config.jobs(problem))),
          inFlight(std::min<double>(jobs, target.resident(config.cluster()))),
          waves(std::ceil(jobs / inFlight)) {}

    Orientation product;
    double rows, columns, jobs, inFlight, waves;
};

/// What L2 needs for one step. A line costs less the more clusters ask for it at once.
double fetchingCycles(const KernelConfig& config, const GemmProblem& problem, const Grid& grid,
                      const Target& target) {
    const double together = std::min(grid.inFlight / config.splits, grid.rows * grid.columns);
    double down = std::min(std::max<double>(config.band, together / grid.columns), together);
    if (problem.groups)
        down = std::min(down, grid.rows / static_cast<double>(std::ranges::count_if(
                                              problem.groups->rows, std::identity())));
    const double offLines = !grid.product.b.kMajor && config.tileN % 64 != 0 ? 1.26 : 1;
    const double lines = config.linesA * config.clusterM * std::pow(together / down, -0.24) +
                         config.linesB * config.clusterN * std::pow(down, -0.24) * offLines;
    const double offPitch = problem.depth() % 64 != 0 ? 1.46 : 1;
    return 5.24 * offPitch * lines * grid.inFlight / target.resident(1);
}

/// How much longer the main loop takes if it promotes. Only another warpgroup can hide that.
double promotionFactor(const KernelConfig& config, const GemmProblem& problem) {
    if (config.promotedN == 0) return 1;
    const bool byColumns =
        problem.hasBlockScales() && problem.scales[config.swapped ? 0 : 1].rows == 1;
    const double tensorCycles = 2.0 * config.promotedN;
    const double otherCycles = 110 + config.promotedN * (byColumns ? 1.25 : 0.5);
    const int sharers = config.kind == KernelConfig::Kind::PingPong ? 1 : config.consumers();
    return slowestOf({1, (1 + otherCycles / tensorCycles) / sharers});
}

/// One step of 128 bytes in K.
double stepCycles(const KernelConfig& config, const GemmProblem& problem, const Grid& grid,
                  const Target& target) {
    const double rows = config.tileM, columns = config.tileN * config.parts;
    const double pieces = columns / config.multipliedN();
    const double multiplying =
        config.isHopper() ? std::max(rows * columns / 32 * promotionFactor(config, problem),
                                     1.23 * rows / 64 * (64 * pieces + columns))
                          : rows * columns / 16;
    // The clock drops as more multiprocessors draw power.
    const double busyShare = grid.jobs * config.cluster() / grid.waves / target.resident(1);
    const double receiving = 1.56 * (config.linesA + config.linesB);
    const double waiting = config.isHopper() ? 1910.0 / (config.stages - 1) : 0;
    constexpr double kLoopOverhead = 182;
    return (1 + 0.0067 * (config.cluster() - 1)) *
           slowestOf({multiplying * (1 + 0.024 * busyShare),
                      fetchingCycles(config, problem, grid, target), receiving, waiting,
                      kLoopOverhead});
}

double epilogueCycles(const KernelConfig& config, const GemmProblem& problem) {
    double storedByTma = 0, storedDirectly = 0, read = 0;  // bytes for each element
    for (const GemmProblem::Output& output : problem.outputs)
        if (!output.late)
            (config.isHopper() && problem.storesThroughTma(output) ? storedByTma
                                                                   : storedDirectly) +=
                infoOf(output.dtype).bytes * static_cast<double>(problem.elementsOf(output)) /
                static_cast<double>(problem.elements());
    for (const Capture& capture : problem.captures)
        if (capture.isFull() && !(config.tableRegisters > 0 && problem.isTable(capture)))
            read += infoOf(capture.view.dtype).bytes / static_cast<double>(capture.width);
    const double staged = 2.0 * config.inputBuffers, unstaged = std::max(0.0, read - staged);
    const auto operations =
        static_cast<double>(std::ranges::count(problem.neededInstructions(), true)) /
        static_cast<double>(problem.sections);

    const double rows =
        config.swapped ? config.tileM : std::max(config.linesA, 64 * config.slabs());
    double cycles = rows * config.partN *
                    (0.0027 * operations + 0.033 * storedByTma + 0.14 * storedDirectly +
                     0.059 * staged + 0.12 * unstaged);
    if (config.swapped)
        cycles *= 1.18;
    else
        cycles += 0.055 * rows * (config.partN % 64) * storedByTma;
    if (config.ahead > 0) cycles += 167.0 * (config.chunks() - config.ahead) / config.ahead;
    // Beside many accumulators, few registers are left for a second result or a long program.
    if (config.registers() - config.spareRegisters() - config.accumulators() < 64 &&
        (storedByTma + storedDirectly + unstaged > 2 || operations > 40))
        cycles *= 1.10;
    return config.kind == KernelConfig::Kind::PingPong ? 1.04 * cycles : cycles;
}

/// An operand that several clusters fetch comes from memory more than once, in part.
double streamingCycles(const GemmProblem& problem, const Grid& grid) {
    const std::int64_t lines = (grid.columns > 1 ? grid.product.m : 0) +
                               (grid.rows > 1 ? grid.product.n * problem.parts() : 0);
    const auto shared = static_cast<double>(problem.batch * lines * problem.k *
                                            infoOf(problem.operandType()).bytes);
    return (problem.bytesMoved() + 0.25 * shared) / 1850;
}

double tradingCycles(const KernelConfig& config) {
    if (config.splits == 1) return 0;
    return 1730 + 0.32 * config.tileN * config.linesA * (1 - 1.0 / config.splits) +
           6.82 * config.slabs() * config.partN * config.splits;
}

}  // namespace

double estimatedCycles(const KernelConfig& config, const GemmProblem& problem,
                       const Target& target) {
    const Grid grid(config, problem, target);
    const auto steps = static_cast<double>(
        ceilDiv(problem.depth(), std::int64_t{KernelConfig::kTileK} * config.splits));
    const bool pingPong = config.kind == KernelConfig::Kind::PingPong;
    const double alone = pingPong && grid.waves == 1 ? 1.02 : 1;
    const double mainLoop = steps * stepCycles(config, problem, grid, target) * alone;
    const double epilogue = epilogueCycles(config, problem);
    // One warpgroup's epilogue runs under the other's main loop, but more slowly.
    const double nextWave =
        pingPong ? std::max(mainLoop, 0.73 * (mainLoop + 1.27 * epilogue)) : mainLoop + epilogue;
    const double starting = (config.cluster() > 1 ? 526 : 0) + config.linesA + config.linesB;
    return starting +
           slowestOf({mainLoop + (grid.waves - 1) * nextWave, streamingCycles(problem, grid)}) +
           tradingCycles(config) + epilogue;
}

}  // namespace fxlens
