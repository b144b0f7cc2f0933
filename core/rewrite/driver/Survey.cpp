#include "core/rewrite/driver/Survey.h"

#include "core/rewrite/pattern/PatternIndex.h"

namespace fxlens {

std::vector<Trial> trialsOf(const Pipeline& pipeline) {
    std::vector<Trial> trials;
    for (const Pass* pass : pipeline)
        for (const Sweep& sweep : pass->sweeps)
            for (const Rule& rule : sweep.rules)
                trials.push_back({rule, sweep.order == Sweep::Order::Inductor});
    return trials;
}

Matches findMatches(const Graph& graph, SubgraphId subgraph, const std::vector<Trial>& trials,
                    const Progress& progress) {
    PatternIndex index;
    for (const Trial& trial : trials) index.add(trial.rule.pattern);
    Matches matches;
    std::vector<std::size_t> candidates;
    for (const NodeId id : graph.nodes(subgraph)) {
        progress.throwIfCancelled();
        index.candidatesAt(graph, id, candidates);
        for (const std::size_t number : candidates) {
            const Trial& trial = trials[number];
            auto result = matchAt(graph, trial.rule.pattern, id);
            auto* match = std::get_if<Match>(&result);
            if (!match) continue;
            auto miss = trial.refusalOf(graph, *match);
            if (!miss) matches.found.push_back({&trial.rule, std::move(*match)});
            if (miss && miss->isError()) return {std::move(matches.found), std::move(miss)};
        }
    }
    return matches;
}

}  // namespace fxlens
