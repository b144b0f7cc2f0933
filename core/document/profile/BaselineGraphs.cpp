#include "core/document/profile/BaselineGraphs.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "core/base/Diagnostic.h"
#include "core/gemm/fusion/FlexGemmCall.h"
#include "core/gemm/fusion/GraphEdits.h"
#include "core/gemm/fusion/GraphSlice.h"
#include "core/gemm/fusion/Lowering.h"
#include "core/gemm/problem/EpilogueReader.h"
#include "core/ir/Targets.h"
#include "core/ops/Aliases.h"
#include "core/ops/Effects.h"
#include "core/ops/FlexGemm.h"
#include "core/ops/Operator.h"
#include "core/ops/meta/Derive.h"

namespace fxlens {
namespace {

Graph graphOf(const Graph& graph, const std::set<NodeId>& members) {
    const GraphSlice slice = sliceOf(graph, members);
    const std::set<NodeId> inside(slice.nodes.begin(), slice.nodes.end());
    Graph alone;
    Rewriter rewriter(alone);
    std::map<NodeId, NodeId> copies;
    const auto add = [&](NodeId id, Call call) {
        copies[id] = rewriter.append(SubgraphId::Root,
                                     {fmt::format("n{}", copies.size()), std::move(call),
                                      substituted(statedOrDerived(graph, id), graph.bindings())});
    };
    for (const NodeId id : slice.nodes)
        for (const NodeId input : graph.inputs(id))
            if (!inside.contains(input) && !copies.contains(input))
                add(input, {Op::Placeholder, fmt::format("n{}", copies.size())});
    for (const NodeId id : slice.nodes) {
        Call call = graph[id].call;
        call.mapNodes([&](NodeId input) { return copies.at(input); });
        add(id, std::move(call));
    }
    std::vector<Argument> results;
    results.reserve(slice.results.size());
    for (const NodeId id : slice.results) results.emplace_back(copies.at(id));
    rewriter.append(SubgraphId::Root,
                    {"output", {Op::Output, "output", {Argument::tuple(std::move(results))}}});
    replay(alone, rewriter.finish({}).edits);
    return alone;
}

/// Whether Inductor has to compute it after fusing. The worker times the kernels and the products,
/// and a kernel reads the parts of a joined weight where they lie.
bool isLeftToInductor(const ModelGemms& model, const ModelGemm& gemm, NodeId id) {
    const Graph& fused = model.fused;
    const auto isKernel = [&](NodeId node) { return std::ranges::count(gemm.kernels, node) > 0; };
    const Call& call = fused[id].call;
    if (call.calls(target::kGetItem) && std::ranges::any_of(fused.inputs(id), isKernel))
        return false;
    return call.op != Op::GetAttr && !isKernel(id) && !isProduct(call) &&
           !isViewOrPart(fused, id) &&
           !(isCat(call) && std::ranges::all_of(readersOf(fused, id), isKernel));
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
    auto [whole, rest] = affectedNodes(graph, model.fused, gemm);
    std::erase_if(rest, [&](NodeId id) { return !isLeftToInductor(model, gemm, id); });
    return {graphOf(graph, whole),
            rest.empty() ? std::nullopt : std::optional(graphOf(model.fused, rest))};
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
