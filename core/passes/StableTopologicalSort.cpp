#include <algorithm>
#include <unordered_set>

#include "core/base/Strings.h"
#include "core/passes/Passes.h"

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

Outcome sortAtOutput(const Match& match, Rewriter& rewriter) {
    const Graph& graph = rewriter.graph();
    const SubgraphId subgraph = graph.subgraphOf(match.anchor);
    const std::vector<NodeId> order = sortedOrder(graph, subgraph);
    if (order.size() != graph.size(subgraph)) return declined("The graph has a cycle.");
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
    if (moves == 0) return declined("Every node already follows its inputs.");
    return fired("Moving " + counted(moves, "node") + " puts each after its inputs.");
}

}  // namespace

Pass stableTopologicalSort() {
    const Pattern output = std::make_shared<const PatternExpr>(PatternExpr{
        .kind = PatternExpr::Kind::Call,
        .op = Op::Output,
        .targets = {"output"},
        .args = {pattern::ignored()},
    });
    return {"stable_topological_sort",
            "Moves each node after its inputs, and keeps the order otherwise.",
            "PyTorch 2.14.1",
            {{Sweep::Order::Backward, {{"sort", output, sortAtOutput}}}}};
}

}  // namespace fxlens
