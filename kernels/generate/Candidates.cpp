#include "kernels/generate/Candidates.h"

#include <algorithm>
#include <array>
#include <map>

#include "kernels/generate/CostModel.h"

namespace fxlens {
namespace {

using enum KernelConfig::Kind;

constexpr std::size_t kMaxCandidates = 14;
/// The cost model is not to be trusted with all of the tuner's places for one tile.
constexpr int kMaxOfOneTile = 3;
constexpr int kMaxAccumulators = 192;

constexpr auto kHopperHeights = std::to_array<KernelConfig>(
    {{Cooperative, 128}, {Cooperative, 256}, {PingPong, 64}, {PingPong, 128}, {PingPong, 192}});
constexpr auto kClusters = std::to_array<std::pair<int, int>>(
    {{1, 1}, {2, 1}, {1, 2}, {3, 1}, {1, 3}, {4, 1}, {2, 2}, {1, 4}});
constexpr auto kPortableTiles = std::to_array<KernelConfig>({{Portable, 128, 128},
                                                             {Portable, 128, 64},
                                                             {Portable, 64, 128},
                                                             {Portable, 64, 64},
                                                             {Portable, 64, 256}});

/// Those that no smaller tile of their kind makes pointless.
std::vector<KernelConfig> hopperTiles(const GemmProblem& problem) {
    std::vector<KernelConfig> tiles;
    for (KernelConfig tile : kHopperHeights) {
        if (tile.slabs() > 1 && tile.tileM - tile.tileM / tile.slabs() >= problem.m) continue;
        for (tile.tileN = 32; tile.tileN <= kWidestGroup; tile.tileN += 16) {
            if (tile.slabs() * tile.tileN / 2 > kMaxAccumulators) break;
            tiles.push_back(tile);
            if (tile.tileN >= problem.n && tile.tileN % problem.widestGroup() == 0) break;
        }
    }
    return tiles;
}

/// With each cluster and each depth of staging, and with K split if that leaves fewer SMs idle.
void addVariants(KernelConfig tile, const GemmProblem& problem, const Target& target,
                 std::vector<KernelConfig>& into) {
    const auto span = static_cast<int>(ceilDiv(problem.widestGroup(), 64));
    std::vector<int> depths{0};
    if (problem.stageableBytes() > 0) depths.insert(depths.begin(), {span, 2 * span});
    for (const auto& [along, across] : kClusters) {
        tile.clusterM = along;
        tile.clusterN = across;
        if (ceilDiv(problem.m, tile.tileM) < along || ceilDiv(problem.n, tile.tileN) < across ||
            target.resident(tile.cluster()) == 0)
            continue;
        const auto splits = static_cast<int>(std::min<std::int64_t>(
            {target.resident(tile.cluster()) / tile.jobs(problem), problem.k / 256, 16}));
        const std::size_t before = into.size();
        for (const int depth : depths) {
            tile.ahead = depth;
            // Reading from memory is for captures that shared memory has no room for.
            if (depth > tile.chunks() || (depth == 0 && into.size() > before)) continue;
            const KernelConfig config = fitted(tile, problem);
            if (config.stages < 3) continue;
            into.push_back(config);
            if (splits > 1 && tile.slabs() * tile.tileN <= 128)
                into.emplace_back(config).splits = splits;
        }
    }
}

}  // namespace

std::vector<KernelConfig> candidateConfigs(const GemmProblem& problem, const Target& target) {
    const auto holdsGroups = [&](const KernelConfig& tile) {
        return tile.tileN % problem.widestGroup() == 0;
    };
    std::vector<KernelConfig> all;
    if (target.isHopper() && !target.portable && problem.dtype != DType::Float32) {
        for (const KernelConfig& tile : hopperTiles(problem))
            if (holdsGroups(tile)) addVariants(tile, problem, target, all);
    } else {
        for (const KernelConfig& tile : kPortableTiles)
            if (holdsGroups(tile)) all.push_back(fitted(tile, problem));
    }

    std::multimap<double, KernelConfig> ranked;
    for (const KernelConfig& config : all)
        ranked.emplace(estimatedCycles(config, problem, target), config);
    std::vector<KernelConfig> best;
    for (const auto& [cycles, config] : ranked) {
        const auto hasSameTile = [&chosen = config](const KernelConfig& other) {
            return other.hasTileOf(chosen);
        };
        if (best.size() < kMaxCandidates &&
            std::ranges::count_if(best, hasSameTile) < kMaxOfOneTile)
            best.push_back(config);
    }
    return best;
}

}  // namespace fxlens
