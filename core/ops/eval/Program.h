#pragma once

#include "core/ir/Graph.h"

namespace fxlens::eval {

/// A function as plain data that is cheap to rework. A node's id is its position, each node comes
/// after those that it mentions, and the last is the output.
struct Program {
    std::string name;
    std::vector<Node> nodes;
    std::vector<Program> bodies;  ///< Named by get_attr nodes.

    NodeId add(Node node);
    const Node& operator[](NodeId id) const { return nodes.at(indexOf(id)); }
    const Program* bodyNamed(Name target) const;
    const std::vector<Argument>& results() const { return nodes.back().call.args.at(0).items(); }
};

/// Throws NotEvaluable if the nodes are out of order.
Program programOf(const Graph& graph, SubgraphId subgraph = SubgraphId::Root);
Graph graphOf(const Program& program);

/// Replaces each mention of a node, which need not become a node.
Argument substituted(const Argument& argument, const std::function<Argument(NodeId)>& replacement);
Call substituted(Call call, const std::function<Argument(NodeId)>& replacement);
/// A container of the same kind.
Argument withItems(const Argument& container, std::vector<Argument> items);
/// What is left when lists and tuples are opened.
std::vector<Argument> leavesOf(const std::vector<Argument>& arguments);

/// The value of a size expression that stands among a call's arguments, such as `2*s0`.
std::optional<Sym> expressionIn(const Argument& argument);

}  // namespace fxlens::eval
