#include "kernels/generate/Candidates.h"

#include <algorithm>
#include <array>
#include <map>
#include <stdexcept>

#include "kernels/generate/CostModel.h"

namespace fxlens {
namespace {

using enum KernelConfig::Kind;

constexpr std::size_t kMaxCandidates = 14;
/// The cost model is not to be trusted with all of the tuner's places for one tile.
constexpr int kMaxOfOneTile = 3;

constexpr auto kHopperHeights = std::to_array<KernelConfig>({{Cooperative, 128},
                                                             {Cooperative, 192},
                                                             {Cooperative, 256},
                                                             {PingPong, 64},
                                                             {PingPong, 128},
                                                             {PingPong, 192}});
constexpr auto kClusters = std::to_array<std::pair<int, int>>(
    {{1, 1}, {2, 1}, {1, 2}, {3, 1}, {1, 3}, {4, 1}, {2, 2}, {1, 4}});
constexpr auto kPortableTiles = std::to_array<KernelConfig>({{Portable, 128, 128},
                                                             {Portable, 128, 64},
                                                             {Portable, 64, 128},
                                                             {Portable, 64, 64},
                                                             {Portable, 64, 192},
                                                             {Portable, 64, 256}});

/// Those that no smaller tile of their kind makes pointless.
std::vector<KernelConfig> hopperTiles(const GemmProblem& problem, bool swapped) {
    const Orientation product(problem, swapped);
    std::vector<KernelConfig> tiles;
    for (KernelConfig tile : kHopperHeights) {
        tile.swapped = swapped;
        tile.parts = static_cast<int>(problem.parts());
        if (tile.slabs() > 1 && tile.tileM - tile.tileM / tile.slabs() >= product.m) continue;
        if (tile.consumers() == 3 && product.m <= 128) continue;
        // One wgmma must fit into the registers that a thread has at entry.
        const std::int64_t widest = tile.consumers() == 3 ? 192 : kWidestGroup;
        // Parts that come in boxes of 64 columns must leave no gap between them.
        const int step = swapped ? 8 : tile.parts > 1 && !product.b.kMajor ? 64 : 16;
        for (tile.tileN = std::max(step, swapped ? 8 : 32); tile.tileN * problem.parts() <= widest;
             tile.tileN += step) {
            if (tile.accumulators() + tile.spareRegisters() > tile.registers()) break;
            if (tile.tileN % problem.widestGroup() != 0) continue;
            tiles.push_back(tile);
            if (tile.tileN >= product.n) break;
        }
    }
    return tiles;
}

/// A block holds the sums of its own part besides those that it sends and receives.
bool canTradeSums(const KernelConfig& config) {
    return config.splits == 1 ||
           config.accumulators() + config.slabs() * config.partN / 2 + config.spareRegisters() <=
               config.registers();
}

bool canPromote(const KernelConfig& config) {
    return config.accumulators() + config.promotedN / 2 + config.spareRegisters() <=
           config.registers();
}

/// The accumulators keep their registers until a tile is done. Beside them wait a chunk of each
/// result, and of each staged capture. Only several chunks, or wide ones, are sure to be too many.
bool isSureToSpill(const KernelConfig& config, const GemmProblem& problem) {
    constexpr std::int64_t kChunkRegisters = 16, kLeastLeft = 24;
    const std::int64_t span = ceilDiv(problem.widestGroup(), kChunkColumns);
    std::int64_t results = 0;
    for (const GemmProblem::Output& output : problem.outputs)
        if (problem.storesThroughTma(output) || (output.folds && !output.late))
            results += std::ssize(output.value.sides) / 2 / problem.sections;
    const std::int64_t waiting = problem.sections > 1 && span > 1 ? 0 : config.inputBuffers;
    // It passes whatever has few accumulators, so that some configuration is always left.
    return config.accumulators() > 128 && (results * span > 1 || waiting > 1) &&
           config.accumulators() + kChunkRegisters * (results * span + waiting) + kLeastLeft >
               config.registers();
}

/// With each depth of staging that fits. If none does, the captures are read from memory.
void addDepths(KernelConfig config, const GemmProblem& problem, std::vector<KernelConfig>& into) {
    const auto span = static_cast<int>(ceilDiv(problem.widestGroup(), 64));
    const auto add = [&](int ahead) {
        config.ahead = ahead;
        const KernelConfig whole = fitted(config, problem);
        const bool fits = whole.stages >= 3 && ahead <= whole.chunks() && canTradeSums(whole) &&
                          canPromote(whole);
        if (fits && !isSureToSpill(whole, problem)) into.push_back(whole);
        return fits;
    };
    const bool staging = problem.stageableBytes() > 0;
    if (staging && add(span))
        add(2 * span);
    else if (!staging || !config.swapped)
        add(0);
}

/// With each cluster, and with K split if that leaves fewer SMs idle.
void addVariants(KernelConfig tile, const GemmProblem& problem, const Target& target,
                 std::vector<KernelConfig>& into) {
    const Orientation product(problem, tile.swapped);
    for (const auto& [along, across] : kClusters) {
        tile.clusterM = along;
        tile.clusterN = across;
        tile.splits = 1;
        if (ceilDiv(product.m, tile.tileM) < along || ceilDiv(product.n, tile.tileN) < across ||
            target.resident(tile.cluster()) == 0)
            continue;
        const std::int64_t room = target.resident(tile.cluster()) / tile.jobs(problem);
        // With several waves, or with K in more than halves, two consumers are as fast as three.
        if (tile.consumers() == 3 && room == 0) continue;
        addDepths(tile, problem, into);
        const auto most = static_cast<int>(
            std::min<std::int64_t>({room, problem.depth() / 256, tile.consumers() == 3 ? 2 : 16}));
        if (tile.parts > 1 || problem.runtimeM || problem.groups || !target.splitsK) continue;
        if (problem.tallestGroup() > kWarpRows) continue;  // its warps must finish the same columns
        for (tile.splits = most; tile.splits > 1; tile.splits /= 2) addDepths(tile, problem, into);
    }
}

}  // namespace

std::vector<KernelConfig> candidateConfigs(const GemmProblem& problem, const Target& target) {
    if (!problem.scales.empty() && target.capability < 89)
        throw std::invalid_argument("an fp8 product needs a card from sm_89 on");
    std::vector<KernelConfig> all;
    if (target.isHopper() && !target.portable && problem.operandType() != DType::Float32) {
        for (const bool swapped : {false, true})
            if (!swapped || canSwapOperands(problem))
                for (const KernelConfig& tile : hopperTiles(problem, swapped))
                    addVariants(tile, problem, target, all);
    } else {
        for (const KernelConfig& tile : kPortableTiles)
            if (tile.tileN % problem.widestGroup() == 0 &&
                problem.parts() * tile.slabs() * tile.tileN <= kWidestGroup &&
                (tile.tileN != 192 || problem.widestGroup() == 192))
                all.push_back(fitted(tile, problem));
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
    // A long epilogue spills beside many accumulators, so tiles with fewer always get a place.
    for (const int most : {128, 64}) {
        const auto isRoomy = [most](const KernelConfig& config) {
            return config.accumulators() <= most;
        };
        const auto roomy =
            std::ranges::find_if(ranked, isRoomy, [](const auto& entry) { return entry.second; });
        if (roomy != ranked.end() && std::ranges::none_of(best, isRoomy))
            best.push_back(roomy->second);
    }
    return best;
}

}  // namespace fxlens
