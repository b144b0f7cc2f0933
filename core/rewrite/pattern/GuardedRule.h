#pragma once

#include "core/rewrite/pattern/Rule.h"

namespace fxlens {

/// A rule as a pass runs it.
struct GuardedRule {
    const Rule& rule;
    /// As in a PatternMatcherPass: no match may span a mutation, or start at a node that Inductor
    /// cannot lower.
    bool guarded = true;

    /// The pattern, then all that may refuse a match before the rewrite.
    std::variant<Match, Miss> check(const Graph& graph, NodeId anchor) const;
    std::optional<Miss> refusalOf(const Graph& graph, const Match& match) const;

    /// The outcome is a firing. After a miss the rewriter is to be dropped.
    std::variant<Outcome, Miss> rewrite(Rewriter& rewriter, const Match& match) const;
    /// `check`, then `rewrite`. Returns the rule's sentence on a firing.
    std::variant<std::string, Miss> run(Rewriter& rewriter, NodeId anchor) const;
};

Miss missOf(const Graph& graph, const Pattern& pattern, NodeId anchor, Mismatch mismatch);

struct ArgumentPair {
    std::string wanted, found;
    bool differs = false;
};

/// For a miss about arguments: what the pattern wants beside what the node has, row by row.
std::vector<ArgumentPair> argumentsSideBySide(const Graph& graph, const Miss& miss);

}  // namespace fxlens
