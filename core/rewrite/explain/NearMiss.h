#pragma once

#include <map>

#include "core/ir/History.h"
#include "core/rewrite/driver/FindMatches.h"

namespace fxlens {

struct NearMiss {
    const Rule* rule;
    NodeId anchor;
    Miss miss;
    std::size_t fitted = 0, total = 0;  ///< Calls of the pattern.
    /// "It matches if ...". The change was made, the rule then matched and passed its checks, and
    /// the change was taken back. Empty if no change that we know helps.
    std::string hint;
};

/// Over a whole subgraph, closest first. `history` is only used to try changes.
std::vector<NearMiss> findNearMisses(History& history, SubgraphId subgraph,
                                     const std::vector<GuardedRule>& guardedRules,
                                     std::size_t limit, const Progress& progress = {});

/// At one node, closest first: each rule that is about its operator or otherwise comes close.
std::vector<NearMiss> missesAt(History& history, NodeId node,
                               const std::vector<GuardedRule>& guardedRules, std::size_t limit);

/// A heading for the misses of one cause: "An inner node has other users".
std::string_view causeOf(const Miss& miss);

/// The nodes that keep the rule from firing, each with a few words on what it does wrong.
std::map<NodeId, std::string_view> blameFor(const Miss& miss);

/// Like GuardedRule::check, but a built-in rule, which decides as it rewrites, is run and taken
/// back.
std::variant<Match, Miss> dryRun(Rewriter& rewriter, const GuardedRule& guarded, NodeId anchor);

}  // namespace fxlens
