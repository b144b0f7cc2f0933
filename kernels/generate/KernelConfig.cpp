#include "kernels/generate/KernelConfig.h"

#include <fmt/core.h>

#include <algorithm>

namespace fxlens {
namespace {

constexpr int kSharedLimit = 227 * 1024;
constexpr int kBarriersAndAlignment = 1024 + 256;
constexpr int kStoreBufferBytes = 8 * 16 * 64 * 2;  // one 16x64 buffer for each of 8 warps
constexpr int kMaxStages = 12;
constexpr std::size_t kMaxCandidates = 6;

std::int64_t ceilDiv(std::int64_t count, std::int64_t size) { return (count + size - 1) / size; }

int stageBytes(const KernelConfig& config) {
    return (config.tileM + config.tileN) * KernelConfig::kTileK * 2;
}

/// Rough SM cycles of the busiest block. Only the order matters; `--tune` measures.
double estimatedCycles(const KernelConfig& config, const GemmProblem& problem,
                       int multiprocessors) {
    const auto waves = static_cast<double>(
        ceilDiv(config.clusterTiles(problem), multiprocessors / config.cluster));
    const double area = config.tileM * config.tileN;
    // A step of 64 in K is bound by the tensor cores or by the bytes that come from L2.
    const double multiplying = area / 32;
    const double loading =
        3.0 * (config.tileM + static_cast<double>(config.tileN) / config.cluster);
    const double mainLoop = static_cast<double>(ceilDiv(problem.k, KernelConfig::kTileK)) *
                            (std::max(multiplying, loading) + 24);
    const double epilogue = area * (0.06 + 0.005 * static_cast<double>(std::ranges::count(
                                                       problem.neededInstructions(), true)));
    if (!config.pingPong) return waves * (mainLoop + epilogue);
    // One warpgroup's epilogue is slower than two, but runs under the other's main loop.
    return waves * std::max(mainLoop, (mainLoop + 2 * epilogue) / 2) + 2 * epilogue;
}

}  // namespace

int KernelConfig::stages() const {
    return std::min(kMaxStages,
                    (kSharedLimit - kBarriersAndAlignment - kStoreBufferBytes) / stageBytes(*this));
}

int KernelConfig::storeBuffers() const {
    const int left = kSharedLimit - kBarriersAndAlignment - stages() * stageBytes(*this);
    return std::min(2, left / kStoreBufferBytes);
}

int KernelConfig::sharedBytes() const {
    return stages() * stageBytes(*this) + storeBuffers() * kStoreBufferBytes +
           kBarriersAndAlignment;
}

std::int64_t KernelConfig::clusterTiles(const GemmProblem& problem) const {
    return problem.batch * ceilDiv(problem.m, std::int64_t{tileM} * cluster) *
           ceilDiv(problem.n, tileN);
}

std::string KernelConfig::text() const {
    return fmt::format("{} {}x{}, {} stages, cluster {}", pingPong ? "ping-pong" : "cooperative",
                       tileM, tileN, stages(), cluster);
}

std::vector<KernelConfig> candidateConfigs(const GemmProblem& problem, int multiprocessors) {
    std::vector<KernelConfig> configs{
        {128, 256, 2, false}, {128, 192, 2, true}, {128, 128, 2, true},  {128, 256, 1, false},
        {128, 192, 2, false}, {128, 128, 1, true}, {128, 128, 1, false}, {128, 64, 1, false},
        {64, 128, 1, true},   {64, 64, 1, true},
    };
    std::erase_if(configs, [&](const KernelConfig& config) {
        return config.cluster > 1 && problem.m <= config.tileM;
    });
    std::ranges::stable_sort(configs, {}, [&](const KernelConfig& config) {
        return estimatedCycles(config, problem, multiprocessors);
    });
    configs.resize(std::min(configs.size(), kMaxCandidates));
    return configs;
}

}  // namespace fxlens
