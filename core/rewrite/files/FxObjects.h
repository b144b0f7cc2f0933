#pragma once

#include "core/rewrite/pattern/Rule.h"
#include "core/tracer/Interpreter.h"

/// torch.fx's nodes and graph and Inductor's Match, as a rule's checks and handlers see them.
namespace fxlens::python {

/// Where a rule's function runs. It must outlive the objects made from it.
struct RuleSite {
    const Graph& graph;
    const Match& match;
    Rewriter* rewriter = nullptr;  ///< Null in a check, which may change nothing.
    std::vector<NodeId> insertionPoints{match.anchor};
    bool changed = false;
};

Object matchObject(RuleSite& site);
/// With a torch.fx.Node for each node.
Object objectOf(RuleSite& site, const Argument& argument);
/// With a fake tensor or a size for each node, which is also appended to `nodes`.
Object exampleOf(const Graph& graph, const Argument& argument, std::vector<NodeId>& nodes);

}  // namespace fxlens::python
