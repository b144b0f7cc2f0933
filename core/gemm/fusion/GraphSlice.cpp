#include "core/gemm/fusion/GraphSlice.h"

#include <algorithm>

#include "core/gemm/fusion/GraphEdits.h"
#include "core/gemm/problem/EpilogueReader.h"
#include "core/ops/Effects.h"
#include "core/ops/FlexGemm.h"
#include "core/ops/Operator.h"

namespace fxlens {
namespace {

/// An operand this many times smaller than a result is broadcast, and is no part of it.
constexpr std::int64_t kSmall = 8;

bool isElementwise(const Graph& graph, NodeId id) {
    const Operator* op = operatorOf(graph[id].call);
    return op && !effectsOf(graph, id).doesDraw() && !graph.inputs(id).empty() &&
           (op->formula || op->family == Family::Pointwise || isCat(graph[id].call));
}

/// Inductor stores no view, and no widened copy for a reader that it fuses. Nor does it store a
/// small pointwise result that only such readers need: it computes RoPE's cosines for each head.
bool isNeverStored(const Graph& graph, NodeId id, std::int64_t smallBelow) {
    if (isViewOrPart(graph, id)) return true;
    const auto fuses = [&](NodeId reader) {
        return isElementwise(graph, reader) || familyOf(graph[reader].call) == Family::Reduction;
    };
    if (!isElementwise(graph, id) || !std::ranges::all_of(readersOf(graph, id), fuses))
        return false;
    return elementsOf(graph, id) < smallBelow ||
           (isCast(graph[id].call) && bytesOf(graph, id) > bytesOf(graph, graph.inputs(id)[0]));
}

}  // namespace

AffectedNodes affectedNodes(const Graph& given, const Graph& fused, const PlannedGemm& gemm) {
    AffectedNodes affected{{gemm.region.begin(), gemm.region.end()},
                           {gemm.made.begin(), gemm.made.end()}};
    const auto isReached = [&](NodeId input) {
        return affected.before.contains(sourceOf(given, input));
    };
    for (const NodeId product : gemm.region)
        if (!gemm.kernels.empty() && isGemm(given[product].call))
            for (const NodeId id : Surroundings(given, product, {}).followers())
                if (fused.contains(id) && std::ranges::any_of(given.inputs(id), isReached))
                    affected.before.insert(id);
    for (const NodeId id : affected.before)
        if (fused.contains(id)) affected.after.insert(id);
    return affected;
}

GraphSlice sliceOf(const Graph& graph, const std::set<NodeId>& members) {
    std::int64_t largest = 0;
    for (const NodeId id : members)
        if (isElementwise(graph, id)) largest = std::max(largest, elementsOf(graph, id));
    std::set<NodeId> inside = members;
    for (std::vector pending(members.begin(), members.end()); !pending.empty();) {
        const NodeId reader = pending.back();
        pending.pop_back();
        for (const NodeId input : graph.inputs(reader))
            if (isNeverStored(graph, input, largest / kSmall) && inside.insert(input).second)
                pending.push_back(input);
    }
    GraphSlice slice{{inside.begin(), inside.end()}, {}};
    std::ranges::sort(slice.nodes, [&](NodeId a, NodeId b) { return graph.precedes(a, b); });
    std::set<NodeId> following = members;
    std::erase_if(following, [&](NodeId id) { return isViewOrPart(graph, id); });
    const auto follows = [&](NodeId input) { return following.contains(input); };
    const auto isInside = [&](NodeId user) { return inside.contains(user); };
    for (const NodeId id : slice.nodes) {
        if (std::ranges::any_of(graph.inputs(id), follows)) following.insert(id);
        if (follows(id) && !std::ranges::all_of(graph.users(id), isInside))
            slice.results.push_back(id);
    }
    return slice;
}

}  // namespace fxlens
