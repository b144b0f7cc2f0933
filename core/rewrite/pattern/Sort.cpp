#include "core/rewrite/pattern/Sort.h"

#include <algorithm>
#include <unordered_set>

namespace fxlens {
namespace {

/// Each node as early as its inputs allow, and otherwise where it was. Short if there is a cycle.
std::vector<NodeId> sortedOrder(const Graph& graph, SubgraphId subgraph) {
    std::vector<NodeId> order;
    std::unordered_set<NodeId> placed;
    std::unordered_map<NodeId, std::vector<NodeId>> waitingFor;
    std::vector<NodeId> stack = graph.nodes(subgraph);
    std::ranges::reverse(stack);
    while (!stack.empty()) {
        const NodeId id = stack.back();
        stack.pop_back();
        NodeId missing = NodeId::None;
        graph[id].call.forEachNode([&](NodeId input) {
            if (!placed.contains(input)) missing = input;
        });
        if (missing != NodeId::None) {
            waitingFor[missing].push_back(id);
            continue;
        }
        placed.insert(id);
        order.push_back(id);
        if (const auto woken = waitingFor.extract(id))
            stack.insert(stack.end(), woken.mapped().rbegin(), woken.mapped().rend());
    }
    return order;
}

}  // namespace

std::optional<std::size_t> sortStably(Rewriter& rewriter, SubgraphId subgraph) {
    const Graph& graph = rewriter.graph();
    const std::vector<NodeId> order = sortedOrder(graph, subgraph);
    if (order.size() != graph.size(subgraph)) return std::nullopt;
    std::size_t moves = 0;
    NodeId cursor = graph.first(subgraph);
    for (const NodeId id : order) {
        if (id == cursor) {
            cursor = graph.next(cursor);
        } else {
            rewriter.moveBefore(id, cursor);
            ++moves;
        }
    }
    return moves;
}

}  // namespace fxlens
