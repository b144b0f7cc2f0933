#pragma once

#include "core/base/Progress.h"
#include "core/ir/Graph.h"

namespace fxlens {

/// Which node of one graph stands for which of another. Names play no part.
struct Pairing {
    /// By id: a node's counterpart, or None.
    std::vector<NodeId> ofLeft, ofRight;
    /// The roots first. A subgraph without a counterpart is paired with None.
    std::vector<std::pair<SubgraphId, SubgraphId>> subgraphs;
};

/// Graphs of the same structure are paired in full. Otherwise pairs spread along the edges from the
/// inputs and the output, always by the surest sign that is left. Throws Cancelled.
Pairing pairNodes(const Graph& left, const Graph& right, const Progress& progress = {});

/// A node's target, without what PyTorch merely numbers: an input has none, and nor has a subgraph.
std::string_view essentialTarget(const Graph& graph, NodeId id);

/// Whether the arguments are the same but for the nodes in them.
bool haveSameConstants(const Call& a, const Call& b);

/// Each mention of a node in the arguments, with the keywords in the order of their names.
std::vector<NodeId> mentionsOf(const Graph& graph, NodeId id);

}  // namespace fxlens
