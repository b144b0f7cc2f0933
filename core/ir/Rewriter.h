#pragma once

#include <stdexcept>

#include "core/ir/Graph.h"
#include "core/ir/Step.h"

namespace fxlens {

/// The only source of edits. It changes the graph as it goes, so a rule sees its own work, and it
/// always puts the graph back: at `finish`, or when it is destroyed. What remains is a Step, which
/// can be shown first and then committed to a History, or dropped.
///
/// A request that would corrupt the graph throws std::logic_error.
class Rewriter {
public:
    explicit Rewriter(Graph& graph) : graph_(graph) {}
    ~Rewriter();
    Rewriter(const Rewriter&) = delete;
    Rewriter& operator=(const Rewriter&) = delete;

    const Graph& graph() const { return graph_; }

    /// The node's name is a wish: it gets a suffix if it is, or ever was, in use.
    NodeId insertBefore(NodeId before, Node node);
    NodeId append(SubgraphId subgraph, Node node);
    void erase(NodeId id);
    /// Erases each of the nodes that has no user, from the last to the first.
    void eraseUnused(const std::vector<NodeId>& nodes);
    void moveBefore(NodeId id, NodeId before);

    /// Every user of `from`, except `to` itself, reads `to` instead.
    void replaceUses(NodeId from, NodeId to);
    void setCall(NodeId id, Call call);
    void setStated(NodeId id, Value value);

    SubgraphId addSubgraph(SubgraphId parent, std::string name);
    /// Erases a subgraph with everything in it.
    void eraseSubgraph(SubgraphId id);
    void bindSymbol(std::string symbol, std::optional<std::int64_t> value);

    /// Any edit at all, such as one of an existing step.
    void record(Edit edit);

    /// Restores the graph and returns what was done to it.
    Step finish(Cause cause);

private:
    NodeId insert(SubgraphId subgraph, NodeId before, Node node);

    Graph& graph_;
    Edits edits_, inverses_;
};

}  // namespace fxlens
