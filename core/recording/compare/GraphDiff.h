#pragma once

#include "core/base/Progress.h"
#include "core/ir/Graph.h"

namespace fxlens {

/// One row of two graphs side by side.
struct NodeDiff {
    enum class Kind : std::uint8_t { Same, Removed, Added, Changed };

    Kind kind = Kind::Same;
    NodeId left = NodeId::None, right = NodeId::None;
    /// What has changed, of: operator, arguments, inputs, dtype, shape, stride, device, order.
    std::vector<std::string_view> aspects;
};

/// Every node of both graphs and their subgraphs, in the right one's order. Names of nodes and
/// symbols are no difference, nor is the order of independent nodes, nor what only one graph
/// states. Throws Cancelled.
std::vector<NodeDiff> diffGraphs(const Graph& left, const Graph& right,
                                 const Progress& progress = {});

}  // namespace fxlens
