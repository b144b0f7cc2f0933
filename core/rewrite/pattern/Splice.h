#pragma once

#include "core/rewrite/pattern/Rule.h"

namespace fxlens {

/// Inductor's `replace_with_graph`: puts a traced graph in the place of a match, reading `inputs`.
/// Returns the new nodes. Throws std::logic_error if the results do not fit the match's outputs.
std::vector<NodeId> splice(Rewriter& rewriter, const Match& match, const Graph& replacement,
                           const std::vector<NodeId>& inputs);

/// `splice`, with a sentence on it.
Outcome firedBySplicing(Rewriter& rewriter, const Match& match, const Graph& replacement,
                        const std::vector<NodeId>& inputs);
Outcome firedByAdding(const Graph& graph, const Match& match, const std::vector<NodeId>& added);

/// The second match of a replacement, with a pattern that has the real constants.
std::variant<Match, Miss> matchAgain(const Graph& graph, const Pattern& exact, NodeId anchor);

}  // namespace fxlens
