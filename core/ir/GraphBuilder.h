#pragma once

#include "core/ir/Graph.h"

namespace fxlens {

/// Makes a new Graph. Unlike a Rewriter it keeps no journal, and it lets a node mention one that
/// comes later, as a broken dump may.
class GraphBuilder {
public:
    explicit GraphBuilder(std::string name) : graph_(std::move(name)) {}

    SubgraphId addSubgraph(SubgraphId parent, std::string name) {
        const auto id = static_cast<SubgraphId>(graph_.bodies_.size());
        graph_.apply(edit::InsertSubgraph{id, parent, std::move(name)});
        return id;
    }

    /// The id that `fill` will give to its node number `position`.
    NodeId upcomingId(std::size_t position) const {
        return static_cast<NodeId>(graph_.idLimit() + position);
    }

    /// Gives a subgraph its nodes, in program order. Their names must differ.
    void fill(SubgraphId subgraph, std::vector<Node> nodes) {
        std::size_t index = graph_.idLimit();
        graph_.slots_.resize(index + nodes.size());
        Graph::Names& names = graph_.body(subgraph).firstNames.edit();
        names.reserve(nodes.size());
        for (Node& node : nodes) {
            const auto id = static_cast<NodeId>(index++);
            names[node.name] = id;
            graph_.place(id, subgraph, NodeId::None, std::move(node));
        }
    }

    Graph finish() && { return std::move(graph_); }

private:
    Graph graph_;
};

}  // namespace fxlens
