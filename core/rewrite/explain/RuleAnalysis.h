#pragma once

#include "core/rewrite/explain/NearMiss.h"

namespace fxlens {

/// What some rules make of a graph, in words and ids, so that it outlives both.
struct RuleAnalysis {
    static constexpr std::size_t kMaxMisses = 300;

    struct Hit {
        NodeId anchor;
        std::string anchorName;
        std::vector<std::string> captures;  ///< "x = mm: f32[4, 8]"
    };
    struct OfRule {
        Name name;
        std::vector<Hit> hits;
    };
    struct Near {
        std::size_t rule;  ///< Its place in `rules`, and in `guardedRulesOf`.
        NodeId anchor;
        std::string anchorName, message, hint;
        std::size_t fitted, total;
    };
    struct OfCause {
        std::string cause;
        std::vector<Near> misses;
    };

    std::vector<OfRule> rules;
    std::vector<OfCause> causes;  ///< That of the closest miss comes first.
    std::size_t missCount = 0;
    std::optional<Miss> error;  ///< In a rule's own code.
};

/// Takes a copy of the graph, so that it can run on any thread. Throws Cancelled.
RuleAnalysis analyseRules(Graph graph, SubgraphId subgraph, const Pipeline& pipeline,
                          const Progress& progress = {});

}  // namespace fxlens
