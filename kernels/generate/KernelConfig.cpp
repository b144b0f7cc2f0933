#include "kernels/generate/KernelConfig.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <span>

#include "core/base/Strings.h"

namespace fxlens {
namespace {

using enum KernelConfig::Kind;

constexpr int kHopperSharedLimit = 227 * 1024;
constexpr int kPortableSharedLimit = 99 * 1024;  // the least of any card from sm_80 on
constexpr int kBarriersAndAlignment = 1024 + 640;
constexpr int kBufferBytes = 8 * 16 * 64 * 2;  // one 16x64 buffer for each of 8 warps
constexpr int kMinStages = 3, kMaxStages = 12;
constexpr std::size_t kMaxCandidates = 10;

constexpr auto kHopperShapes = std::to_array<KernelConfig>({
    {Cooperative, 128, 256, 2},
    {PingPong, 128, 192, 2},
    {PingPong, 128, 128, 2},
    {PingPong, 64, 256, 2},
    {Cooperative, 128, 256},
    {Cooperative, 128, 192, 2},
    {Cooperative, 128, 192},
    {Cooperative, 128, 128, 2},
    {PingPong, 128, 128},
    {Cooperative, 128, 128},
    {Cooperative, 128, 64},
    {PingPong, 64, 256},
    {PingPong, 64, 192},
    {PingPong, 64, 128, 2},
    {PingPong, 64, 128},
    {PingPong, 64, 64},
});
constexpr auto kPortableShapes = std::to_array<KernelConfig>({{Portable, 128, 128},
                                                              {Portable, 128, 64},
                                                              {Portable, 64, 128},
                                                              {Portable, 64, 64},
                                                              {Portable, 64, 256}});

std::int64_t ceilDiv(std::int64_t count, std::int64_t size) { return (count + size - 1) / size; }

int stageBytes(const KernelConfig& config) { return (config.tileM + config.tileN) * 128; }

/// Fills shared memory with stages, and then with store buffers.
KernelConfig fitted(KernelConfig config, const GemmProblem& problem) {
    if (!config.isHopper()) {
        config.stages = std::min(4, kPortableSharedLimit / stageBytes(config));
        return config;
    }
    const auto stores = std::ranges::count_if(
        problem.outputs, [&](const auto& output) { return problem.storesThroughTma(output); });
    config.storeBuffers = stores > 1 || problem.k <= 256 ? 2 : 1;
    config.stages =
        std::min(kMaxStages, (kHopperSharedLimit - config.sharedBytes()) / stageBytes(config));
    while (config.storeBuffers < 4 &&
           config.sharedBytes() + config.storeBuffers * kBufferBytes <= kHopperSharedLimit)
        config.storeBuffers *= 2;
    return config;
}

/// Rough SM cycles of the busiest block. Only the order matters; `--tune` measures.
double estimatedCycles(const KernelConfig& config, const GemmProblem& problem,
                       const Target& target) {
    const auto waves =
        static_cast<double>(ceilDiv(config.jobs(problem), target.multiprocessors / config.cluster));
    const double area = config.tileM * config.tileN;
    // A step of 64 in K is bound by the tensor cores or by the bytes that come from L2.
    const double multiplying = area / (config.isHopper() ? 32 : 16);
    const double loading =
        3.5 * (config.rowsLoaded(problem) + static_cast<double>(config.tileN) / config.cluster);
    const double starving = config.stages < 4 ? 1.1 : 1;
    const double mainLoop = static_cast<double>(ceilDiv(
                                problem.k, std::int64_t{KernelConfig::kTileK} * config.splits)) *
                            (std::max(multiplying, loading) * starving + 24);
    const auto operations =
        static_cast<double>(std::ranges::count(problem.neededInstructions(), true));
    const auto unstaged = static_cast<double>(problem.stageableCaptures()) - config.staged;
    double written = 0;
    for (const GemmProblem::Output& output : problem.outputs)
        written += infoOf(output.dtype).bytes / static_cast<double>(output.value.width);
    double epilogue = area * (0.003 * operations + 0.045 * written + 0.1 * unstaged);
    // With 192 accumulators, few registers are left for a second result or a long program.
    if (config.slabs() * config.tileN > 256 && (written > 2 || operations > 40)) epilogue *= 2;
    if (config.splits > 1)
        epilogue += 5000 + config.tileN * (0.3 * config.rowsLoaded(problem) + 3 * config.splits);
    const double starting = config.cluster > 1 ? 5000 : 0;
    if (config.kind != PingPong || config.splits > 1)
        return starting + waves * (mainLoop + epilogue);
    // One warpgroup's epilogue is slower than two, but runs under the other's main loop.
    return starting + waves * std::max(mainLoop, (mainLoop + 2 * epilogue) / 2) + 2 * epilogue;
}

/// `shape` as it is, with its captures staged, and with K split if that leaves fewer SMs idle.
std::vector<KernelConfig> variantsOf(const KernelConfig& shape, const GemmProblem& problem,
                                     const Target& target) {
    std::vector<KernelConfig> variants{shape};
    if (!shape.isHopper()) return variants;
    if (problem.stageableCaptures() > 0)
        variants.emplace_back(shape).staged = static_cast<int>(problem.stageableCaptures());
    const auto splits = std::min<std::int64_t>(
        {target.multiprocessors / shape.cluster / shape.jobs(problem), problem.k / 256, 16});
    if (splits > 1 && shape.slabs() * shape.tileN <= 128)
        variants.emplace_back(shape).splits = static_cast<int>(splits);
    return variants;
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

int KernelConfig::rowsLoaded(const GemmProblem& problem) const {
    const int step = problem.a.kMajor ? 8 : 64;
    return static_cast<int>(std::min<std::int64_t>(tileM, ceilDiv(problem.m, step) * step));
}

int KernelConfig::sharedBytes() const {
    if (!isHopper()) return stages * stageBytes(*this);
    return stages * stageBytes(*this) + kBarriersAndAlignment +
           (storeBuffers + staged * slabs() * tileN / 64) * kBufferBytes;
}

std::int64_t KernelConfig::jobs(const GemmProblem& problem) const {
    return problem.batch * ceilDiv(problem.m, std::int64_t{tileM} * cluster) *
           ceilDiv(problem.n, tileN) * splits;
}

std::string KernelConfig::text() const {
    constexpr std::array kNames{"cooperative", "ping-pong", "mma.sync"};
    std::string text = fmt::format("{} {}x{}, {} stages", kNames.at(static_cast<std::size_t>(kind)),
                                   tileM, tileN, stages);
    if (cluster > 1) text += fmt::format(", cluster {}", cluster);
    if (splits > 1) text += fmt::format(", K in {}", splits);
    return staged > 0 ? text + ", staged inputs" : text;
}

std::vector<KernelConfig> candidateConfigs(const GemmProblem& problem, const Target& target) {
    const bool hopper = target.isHopper() && !target.portable && problem.dtype != DType::Float32;
    std::vector<KernelConfig> configs;
    for (const KernelConfig& shape :
         hopper ? std::span<const KernelConfig>(kHopperShapes) : kPortableShapes) {
        if (shape.tileN % problem.widestGroup() != 0) continue;
        if (shape.cluster > 1 && problem.m <= shape.tileM) continue;
        for (const KernelConfig& variant : variantsOf(shape, problem, target))
            if (const KernelConfig config = fitted(variant, problem);
                config.stages >= (hopper ? kMinStages : 2))
                configs.push_back(config);
    }
    std::ranges::stable_sort(configs, {}, [&](const KernelConfig& config) {
        return estimatedCycles(config, problem, target);
    });
    configs.resize(std::min(configs.size(), kMaxCandidates));
    return configs;
}

}  // namespace fxlens
