#include "kernels/generate/KernelConfig.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "core/base/Strings.h"

namespace fxlens {
namespace {

constexpr int kHopperSharedLimit = 227 * 1024;
constexpr int kPortableSharedLimit = 99 * 1024;  // the least of any card from sm_80 on
constexpr int kBarriersAndAlignment = 1024 + 640;
constexpr int kMaxStages = 16;

int stageBytes(const KernelConfig& config) {
    return (config.tileM + config.linesB) * 128 + config.scaleBytes;
}

/// Of `group_starts` in kernels/cuda/groups.cuh, which is static shared memory.
int groupTableBytes(const GemmProblem& problem) {
    return problem.groups ? 8 * static_cast<int>(problem.groups->rows.size()) + 256 : 0;
}

/// The whole width of a tile, or else an equal share of it, beside whose sums the accumulators fit.
int promotedColumns(const KernelConfig& config) {
    int columns = config.tileN * config.parts;
    while (columns % 16 == 0 &&
           config.accumulators() + columns / 2 + config.spareRegisters() > config.registers())
        columns /= 2;
    return columns;
}

/// One buffer of 16x64 for each consumer warp.
int bufferBytes(const KernelConfig& config) { return config.consumers() * 4 * 16 * 128; }

/// Of `exchange` in kernels/cuda/reductions.cuh, which is static shared memory.
int exchangeBytes(const KernelConfig& config, const GemmProblem& problem) {
    const auto span = static_cast<int>(std::max(kChunkColumns, problem.widestGroup()));
    return problem.tallestGroup() > kWarpRows ? 4 * config.consumers() * span * 2 : 0;
}

int roundedUp(std::int64_t count, int step) {
    return static_cast<int>(ceilDiv(count, step) * step);
}

int narrowestPart(const KernelConfig& config, const GemmProblem& problem) {
    const int step = config.swapped ? 8 : std::max(16, static_cast<int>(problem.widestGroup()));
    int part = step;
    while (part < config.tileN && (config.tileN % part != 0 || part * config.splits < config.tileN))
        part += step;
    return part;
}

/// 0 if they would leave the epilogue too few.
int tableRegisters(const KernelConfig& config, const GemmProblem& problem) {
    constexpr int kLeastLeft = 24;
    std::int64_t needed = 0;
    for (const Capture& capture : problem.captures)
        if (problem.isTable(capture)) needed += config.slabs() * capture.view.shape[4] / 4;
    const std::int64_t results = std::ssize(problem.outputs) * problem.widestGroup() / 4;
    const bool fits = config.accumulators() + needed +
                          std::max<std::int64_t>(results, config.promotedN / 2) + kLeastLeft <=
                      config.registers();
    return fits ? static_cast<int>(needed) : 0;
}

/// The tiles in flight read least from memory if they form a square. A last band that is much
/// lower than the others would wait for memory, so all have about one height.
int bandOf(const KernelConfig& config, std::int64_t rows) {
    const double side =
        std::sqrt(Target().resident(1) * config.tileM * config.tileN * config.parts);
    const std::int64_t bands = std::max(1L, std::lround(static_cast<double>(rows) / side));
    return static_cast<int>(ceilDiv(rows, bands * config.tileM * config.clusterM));
}

}  // namespace

Target Target::named(std::string_view architecture) {
    if (architecture == "sm_90a") return {};
    const auto capability = toInteger(withoutPrefix(architecture, "sm_")).value_or(0);
    if (capability < 80 || capability > 999)
        throw std::invalid_argument("--arch must be sm_90a, or from sm_80 on for mma.sync");
    return {.capability = static_cast<int>(capability), .portable = true};
}

std::string Target::architecture() const {
    return fmt::format("sm_{}{}", capability, isHopper() ? "a" : "");
}

int KernelConfig::sharedBytes() const {
    if (!isHopper()) return stages * stageBytes(*this);
    return stages * stageBytes(*this) + kBarriersAndAlignment +
           (storeBuffers + inputBuffers * ahead) * bufferBytes(*this);
}

std::int64_t KernelConfig::clustersAlongM(const GemmProblem& problem) const {
    const std::int64_t height = std::int64_t{tileM} * clusterM;
    if (!problem.groups) return ceilDiv(Orientation(problem, swapped).m, height);
    std::int64_t count = 0;
    for (const std::int64_t rows : problem.groups->rows) count += ceilDiv(rows, height);
    return count;
}

std::int64_t KernelConfig::clustersAlongN(const GemmProblem& problem) const {
    return ceilDiv(Orientation(problem, swapped).n, std::int64_t{tileN} * clusterN);
}

std::int64_t KernelConfig::jobs(const GemmProblem& problem) const {
    return problem.batch * clustersAlongM(problem) * clustersAlongN(problem) * splits;
}

std::string KernelConfig::text() const {
    constexpr std::array kNames{"cooperative", "ping-pong", "mma.sync"};
    std::string text =
        fmt::format("{} {}x{}{}, {} stages", kNames.at(static_cast<std::size_t>(kind)), tileM,
                    tileN * parts, swapped ? " swapped" : "", stages);
    if (cluster() > 1) text += fmt::format(", cluster {}x{}", clusterM, clusterN);
    if (splits > 1) text += fmt::format(", K in {}", splits);
    if (tableRegisters > 0) text += ", tables held";
    return ahead > 0 ? fmt::format("{}, inputs {} ahead", text, ahead) : text;
}

int shareOf(const GemmOperand& operand, int lines, int sharers) {
    return roundedUp(ceilDiv(operand.kMajor ? lines : KernelConfig::kTileK, sharers), 8);
}

KernelConfig fitted(KernelConfig config, const GemmProblem& problem) {
    const Orientation product(problem, config.swapped);
    const std::int64_t rows =
        problem.runtimeM ? config.tileM : std::min<std::int64_t>(config.tileM, product.m);
    config.parts = static_cast<int>(problem.parts());
    config.linesA = roundedUp(rows, product.a.kMajor ? 8 : 64);
    config.linesB = config.parts * (product.b.kMajor ? config.tileN : roundedUp(config.tileN, 64));
    config.partN = narrowestPart(config, problem);
    // Only the tiles of one group share B. The band is compiled in, so no routing may decide it.
    config.band =
        bandOf(config, problem.groups ? ceilDiv(2 * problem.m, std::ssize(problem.groups->rows))
                                      : product.m);
    const int fixed = groupTableBytes(problem) + exchangeBytes(config, problem);
    if (!config.isHopper()) {
        config.stages = std::min(4, (kPortableSharedLimit - fixed) / stageBytes(config));
        return config;
    }
    if (problem.promotes()) config.promotedN = promotedColumns(config);
    if (problem.hasBlockScales()) config.scaleBytes = 4 * (config.tileM + config.linesB);
    const int limit = kHopperSharedLimit - fixed;
    if (config.ahead == 0 && !config.swapped)
        config.tableRegisters = tableRegisters(config, problem);
    int stored = 0;
    for (const GemmProblem::Output& output : problem.outputs)
        if (problem.storesThroughTma(output))
            stored += infoOf(output.dtype).bytes * static_cast<int>(output.value.sections()) /
                      static_cast<int>(problem.sections);
    config.storeBuffers = stored > 2 || problem.depth() <= 256 ? 2 : 1;
    config.inputBuffers = config.ahead > 0 ? problem.stageableBytes() / 2 : 0;
    config.stages = std::min(kMaxStages, (limit - config.sharedBytes()) / stageBytes(config));
    while (config.storeBuffers < 4 &&
           config.sharedBytes() + config.storeBuffers * bufferBytes(config) <= limit)
        config.storeBuffers *= 2;
    return config;
}

}  // namespace fxlens
