#include "core/gemm/fusion/GraphSlice.h"

#include <algorithm>

#include "core/gemm/fusion/GraphEdits.h"
#include "core/gemm/fusion/Lowering.h"
#include "core/ops/FlexGemm.h"
#include "core/ops/Operator.h"

namespace fxlens {
namespace {

bool isNeverStored(const Graph& graph, NodeId id, NodeId reader) {
    if (isViewOrPart(graph, id)) return true;
    return isCast(graph[id].call) && !graph.inputs(id).empty() && !isProduct(graph[reader].call) &&
           !isViewOrPart(graph, reader) && bytesOf(graph, id) > bytesOf(graph, graph.inputs(id)[0]);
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
    std::set<NodeId> inside = members;
    for (std::vector pending(members.begin(), members.end()); !pending.empty();) {
        const NodeId reader = pending.back();
        pending.pop_back();
        for (const NodeId input : graph.inputs(reader))
            if (isNeverStored(graph, input, reader) && inside.insert(input).second)
                pending.push_back(input);
    }
    GraphSlice slice{{inside.begin(), inside.end()}, {}};
    std::ranges::sort(slice.nodes, [&](NodeId a, NodeId b) { return graph.precedes(a, b); });
    std::set<NodeId> following = members;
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
