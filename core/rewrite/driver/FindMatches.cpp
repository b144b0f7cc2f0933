#include "core/rewrite/driver/FindMatches.h"

#include "core/rewrite/pattern/PatternIndex.h"

namespace fxlens {

std::vector<GuardedRule> guardedRulesOf(const Pipeline& pipeline) {
    std::vector<GuardedRule> guardedRules;
    for (const auto& pass : pipeline)
        for (const Sweep& sweep : pass->sweeps)
            for (const Rule& rule : sweep.rules)
                guardedRules.push_back({rule, sweep.order == Sweep::Order::Inductor});
    return guardedRules;
}

Matches findMatches(const Graph& graph, SubgraphId subgraph,
                    const std::vector<GuardedRule>& guardedRules, const Progress& progress) {
    PatternIndex index;
    for (const GuardedRule& guarded : guardedRules) index.add(guarded.rule.pattern);
    Matches matches;
    std::vector<std::size_t> candidates;
    for (const NodeId id : graph.nodes(subgraph)) {
        progress.throwIfCancelled();
        index.candidatesAt(graph, id, candidates);
        for (const std::size_t number : candidates) {
            const GuardedRule& guarded = guardedRules[number];
            auto result = matchAt(graph, guarded.rule.pattern, id);
            auto* match = std::get_if<Match>(&result);
            if (!match) continue;
            auto miss = guarded.refusalOf(graph, *match);
            if (!miss) matches.found.push_back({&guarded.rule, std::move(*match)});
            if (miss && miss->isError()) return {std::move(matches.found), std::move(miss)};
        }
    }
    return matches;
}

}  // namespace fxlens
