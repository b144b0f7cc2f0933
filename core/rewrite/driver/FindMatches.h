#pragma once

#include "core/base/Progress.h"
#include "core/rewrite/driver/Pass.h"
#include "core/rewrite/pattern/GuardedRule.h"

namespace fxlens {

/// Every rule of the pipeline, in order. Valid for as long as its passes are.
std::vector<GuardedRule> guardedRulesOf(const Pipeline& pipeline);

struct Found {
    const Rule* rule;
    Match match;
};

struct Matches {
    std::vector<Found> found;   ///< In program order.
    std::optional<Miss> error;  ///< In a rule's own code. It ends the search.
};

/// Tries each rule on each node, with its checks, and changes nothing.
Matches findMatches(const Graph& graph, SubgraphId subgraph,
                    const std::vector<GuardedRule>& guardedRules, const Progress& progress = {});

}  // namespace fxlens
