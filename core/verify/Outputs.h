#pragma once

#include "core/verify/Replica.h"

namespace fxlens::eval {

/// What a caller could notice of the graph's outputs besides their elements.
struct OutputChange {
    std::string sentence;
    /// Before and after: the output in question, and any input or output that it aliases on one
    /// side.
    std::vector<std::pair<NodeId, NodeId>> nodes;
};

/// The first output whose aliasing, strides or device a step changed. It needs no evaluation.
std::optional<OutputChange> changeOfOutputs(const Sides& sides);

/// A node soon after `values` whose result depends on the sign of a zero in them; or None.
NodeId readerOfSign(const Graph& graph, std::vector<NodeId> values);

/// A sentence on a view that new strides no longer allow, among `touched` or the nodes after them.
std::optional<std::string> refusedView(const Sides& sides, std::vector<NodeId> touched);

}  // namespace fxlens::eval
