#include "core/layout/Sequence.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace fxlens {
namespace {

constexpr std::size_t kMinPeriod = 4;
/// Two blocks are a repeat only if they are this long; shorter ones need three.
constexpr std::size_t kMinPeriodOfPair = 30;
constexpr std::size_t kMinCovered = 32;
constexpr std::size_t kWindow = 8, kPeriodsTried = 8;
constexpr int kMaxDepth = 6;
constexpr int kCostOfValue = 4;

}  // namespace

Sequence::Sequence(const Graph& graph, std::vector<NodeId> nodes)
    : nodes_(std::move(nodes)), costs_(nodes_.size() + 1) {
    std::vector<std::uint32_t> place(graph.idLimit());
    std::unordered_map<Name, std::uint32_t> numbers;
    operators_.reserve(nodes_.size());
    for (std::uint32_t i = 0; i < nodes_.size(); ++i) {
        place[indexOf(nodes_[i])] = i;
        operators_.push_back(
            numbers.try_emplace(graph[nodes_[i]].call.target, numbers.size() + 1).first->second);
    }
    for (std::size_t i = 0; i < nodes_.size(); ++i) {
        std::size_t lastUse = i;
        for (const NodeId user : graph.users(nodes_[i]))
            lastUse = std::max<std::size_t>(lastUse, place[indexOf(user)]);
        costs_[i + 1] += kCostOfValue;
        costs_[lastUse + 1] -= kCostOfValue;
    }
    std::partial_sum(costs_.begin(), costs_.end(), costs_.begin());
    for (std::size_t i = 1; i < nodes_.size(); ++i)
        if (graph[nodes_[i]].origin.comment == graph[nodes_[i - 1]].origin.comment) ++costs_[i];
}

std::size_t Sequence::bestCut(std::size_t first, std::size_t last) const {
    std::size_t best = first;
    for (std::size_t cut = first; cut <= last; ++cut)
        if (costs_[cut] <= costs_[best]) best = cut;
    return best;
}

std::uint64_t Sequence::signature(std::size_t begin, std::size_t end) const {
    std::uint64_t hash = 0;
    for (std::size_t i = begin; i < end; ++i) hash = (hash + operators_[i]) * 0x9E3779B97F4A7C15U;
    return hash;
}

/// Each short run of operators votes for the distance to where it last stood.
std::vector<std::size_t> Sequence::likelyPeriods(std::size_t begin, std::size_t end) const {
    std::unordered_map<std::uint64_t, std::size_t> lastSeen;
    std::map<std::size_t, std::size_t> votes;
    for (std::size_t i = begin; i + kWindow <= end; ++i) {
        const auto [seen, isNew] = lastSeen.try_emplace(signature(i, i + kWindow), i);
        if (!isNew && i - seen->second >= kMinPeriod) ++votes[i - seen->second];
        seen->second = i;
    }
    std::vector<std::size_t> periods;
    periods.reserve(votes.size());
    for (const auto& [period, count] : votes) periods.push_back(period);
    std::ranges::stable_sort(periods, std::greater(), [&](std::size_t p) { return votes[p]; });
    periods.resize(std::min(periods.size(), kPeriodsTried));
    return periods;
}

std::vector<Sequence::Repeat> Sequence::repeatsOf(std::size_t period, std::size_t begin,
                                                  std::size_t end) const {
    std::vector<Repeat> repeats;
    for (std::size_t from = begin; from + 2 * period <= end;) {
        std::size_t to = from + period;
        while (to < end && operators_[to] == operators_[to - period]) ++to;
        Repeat best;
        if (to - from >= 2 * period) {
            // Blocks start where fewest values are live, and if possible so that none is lost.
            const auto cost = [&](std::size_t start) {
                return costs_[start + period] - ((to - start) / period == (to - from) / period) * 2;
            };
            best.start = from;
            for (std::size_t start = from; start < from + period; ++start)
                if (cost(start) <= cost(best.start)) best.start = start;
            best = {best.start, period, (to - best.start) / period};
        }
        const bool enough = best.count >= (period < kMinPeriodOfPair ? 3U : 2U) &&
                            best.count * period >= kMinCovered;
        if (enough) repeats.push_back(best);
        from = std::max(enough ? best.end() : 0, to - period + 1);
    }
    return repeats;
}

std::vector<Sequence::Repeat> Sequence::repeatsIn(std::size_t begin, std::size_t end) const {
    struct Gap {
        std::size_t begin, end;
        int depth;
    };
    std::vector<Repeat> found;
    for (std::vector<Gap> gaps{{begin, end, 0}}; !gaps.empty();) {
        Gap gap = gaps.back();
        gaps.pop_back();
        if (gap.depth == kMaxDepth || gap.end - gap.begin < kMinCovered) continue;
        std::vector<Repeat> best;
        std::size_t mostSaved = 0;
        for (const std::size_t period : likelyPeriods(gap.begin, gap.end)) {
            std::vector<Repeat> repeats = repeatsOf(period, gap.begin, gap.end);
            std::size_t saved = 0;
            for (const Repeat& repeat : repeats) saved += (repeat.count - 1) * period;
            if (saved <= mostSaved) continue;
            mostSaved = saved;
            best = std::move(repeats);
        }
        for (const Repeat& repeat : best) {
            found.push_back(repeat);
            gaps.push_back({std::exchange(gap.begin, repeat.end()), repeat.start, gap.depth + 1});
        }
        if (!best.empty()) gaps.push_back({gap.begin, gap.end, gap.depth + 1});
    }
    std::ranges::sort(found, {}, &Repeat::start);
    return found;
}

}  // namespace fxlens
