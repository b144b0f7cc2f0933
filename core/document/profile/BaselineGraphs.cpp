#include "core/document/profile/BaselineGraphs.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "core/base/Diagnostic.h"
#include "core/gemm/fusion/FlexGemmCall.h"
#include "core/gemm/fusion/GraphEdits.h"
#include "core/gemm/fusion/Lowering.h"
#include "core/ir/Targets.h"
#include "core/ops/Aliases.h"
#include "core/ops/Effects.h"
#include "core/ops/FlexGemm.h"
#include "core/ops/Operator.h"
#include "core/ops/meta/Derive.h"

namespace fxlens {
namespace {

/// Inductor never stores a view, nor a widened copy for a pointwise reader.
bool isNeverStored(const Graph& graph, NodeId id, NodeId reader) {
    if (isViewOrPart(graph, id)) return true;
    return isCast(graph[id].call) && !graph.inputs(id).empty() && !isProduct(graph[reader].call) &&
           !isViewOrPart(graph, reader) && bytesOf(graph, id) > bytesOf(graph, graph.inputs(id)[0]);
}

/// A graph of these nodes. It returns whatever follows from them and is needed elsewhere.
Graph sliceOf(const Graph& graph, const std::set<NodeId>& members) {
    std::set<NodeId> inside = members;
    for (std::vector pending(members.begin(), members.end()); !pending.empty();) {
        const NodeId reader = pending.back();
        pending.pop_back();
        for (const NodeId input : graph.inputs(reader))
            if (isNeverStored(graph, input, reader) && inside.insert(input).second)
                pending.push_back(input);
    }
    std::vector nodes(inside.begin(), inside.end());
    std::ranges::sort(nodes, [&](NodeId a, NodeId b) { return graph.precedes(a, b); });

    Graph slice;
    Rewriter rewriter(slice);
    std::map<NodeId, NodeId> copies;
    const auto add = [&](NodeId id, Call call) {
        copies[id] = rewriter.append(SubgraphId::Root,
                                     {fmt::format("n{}", copies.size()), std::move(call),
                                      substituted(statedOrDerived(graph, id), graph.bindings())});
    };
    for (const NodeId id : nodes)
        for (const NodeId input : graph.inputs(id))
            if (!inside.contains(input) && !copies.contains(input))
                add(input, {Op::Placeholder, fmt::format("n{}", copies.size())});
    std::set<NodeId> following = members;
    std::vector<Argument> results;
    for (const NodeId id : nodes) {
        Call call = graph[id].call;
        call.mapNodes([&](NodeId input) {
            if (following.contains(input)) following.insert(id);
            return copies.at(input);
        });
        add(id, std::move(call));
        const auto isInside = [&](NodeId user) { return inside.contains(user); };
        if (following.contains(id) && !std::ranges::all_of(graph.users(id), isInside))
            results.emplace_back(copies.at(id));
    }
    rewriter.append(SubgraphId::Root,
                    {"output", {Op::Output, "output", {Argument::tuple(std::move(results))}}});
    replay(slice, rewriter.finish({}).edits);
    return slice;
}

/// What Inductor fuses behind the region and no kernel of ours takes.
std::set<NodeId> restBehind(const ModelGemms& model, const ModelGemm& gemm) {
    const Graph& graph = model.graph;
    std::set<NodeId> rest;
    const auto isReached = [&](NodeId input) {
        const NodeId source = sourceOf(graph, input);
        return model.ownerOf(source) == &gemm || rest.contains(source);
    };
    for (const NodeId product : gemm.region)
        if (isGemm(graph[product].call))
            for (const NodeId id : Surroundings(graph, product, {}).followers())
                if (!model.owners.contains(id) && !isViewOrPart(graph, id) &&
                    std::ranges::any_of(graph.inputs(id), isReached))
                    rest.insert(id);
    return rest;
}

std::string backendOf(const Call& flexGemm) {
    const std::vector<Argument>& options = flexGemm.args.back().items();
    for (std::size_t at = 0; at + 1 < options.size(); at += 2)
        if (options[at].name().text() == "backend") return options[at + 1].name().text();
    return "TRITON";
}

}  // namespace

BaselineGraphs baselineGraphsOf(const ModelGemms& model, const ModelGemm& gemm) {
    const Graph& graph = model.graph;
    if (const Call& call = graph[gemm.node].call; call.calls(target::kFlexGemm))
        return {.whole = isolatedGemm(graph, gemm.node), .backend = backendOf(call)};
    const std::set<NodeId> rest = gemm.isFused() ? restBehind(model, gemm) : std::set<NodeId>();
    std::set<NodeId> whole = rest;
    whole.insert(gemm.region.begin(), gemm.region.end());
    return {sliceOf(graph, whole),
            rest.empty() ? std::nullopt : std::optional(sliceOf(graph, rest))};
}

void requireOnlyComputes(const Graph& graph) {
    for (const SubgraphId subgraph : graph.subgraphs()) {
        for (const NodeId id : graph.nodes(subgraph)) {
            const Call& call = graph[id].call;
            if (call.op != Op::CallFunction && call.op != Op::CallMethod &&
                call.op != Op::CallModule)
                continue;
            if (call.calls(target::kFlexGemm) || call.calls(target::kGetItem) || isFloat4Pack(call))
                continue;
            if (effectsOf(graph, id).other != Effects::Answer::No || !higherOrderName(call).empty())
                throw InputError(graph[id].origin.line,
                                 std::string(call.shortTarget()) + " may do more than compute");
        }
    }
}

}  // namespace fxlens
