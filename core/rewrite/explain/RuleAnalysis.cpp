#include "core/rewrite/explain/RuleAnalysis.h"

#include <algorithm>

#include "core/rewrite/explain/MatchReport.h"

namespace fxlens {

RuleAnalysis analyseRules(Graph graph, SubgraphId subgraph, const Pipeline& pipeline,
                          const Progress& progress) {
    History history(std::move(graph));
    const Graph& replica = history.graph();
    const std::vector<GuardedRule> guardedRules = guardedRulesOf(pipeline);
    RuleAnalysis analysis;
    std::unordered_map<const Rule*, std::size_t> numbers;
    for (const GuardedRule& guarded : guardedRules) {
        numbers[&guarded.rule] = analysis.rules.size();
        analysis.rules.push_back({guarded.rule.name});
    }

    const Matches matches = findMatches(replica, subgraph, guardedRules, progress);
    analysis.error = matches.error;
    for (const auto& [rule, match] : matches.found) {
        progress.throwIfCancelled();
        RuleAnalysis::Hit hit{match.anchor, replica[match.anchor].name};
        for (const auto& [name, value] : capturesOf(match))
            hit.captures.push_back(name + " = " + captureText(replica, value));
        // Built-in rules decide as they rewrite, and a replacement may have errors of its own.
        Rewriter rewriter = history.rewriter();
        const auto outcome = guardedRules[numbers[rule]].rewrite(rewriter, match);
        const auto* miss = std::get_if<Miss>(&outcome);
        if (miss && miss->isError() && !analysis.error) analysis.error = *miss;
        if (!miss || miss->isError()) analysis.rules[numbers[rule]].hits.push_back(std::move(hit));
    }

    for (NearMiss& near :
         findNearMisses(history, subgraph, guardedRules, RuleAnalysis::kMaxMisses, progress)) {
        const std::string_view cause = causeOf(near.miss);
        auto group = std::ranges::find(analysis.causes, cause, &RuleAnalysis::OfCause::cause);
        if (group == analysis.causes.end())
            group = analysis.causes.insert(group, {std::string(cause)});
        group->misses.push_back({numbers[near.rule], near.anchor, replica[near.anchor].name,
                                 std::move(near.miss.message), std::move(near.hint), near.fitted,
                                 near.total});
        ++analysis.missCount;
    }
    return analysis;
}

}  // namespace fxlens
