#include "core/document/profile/ModelGemms.h"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

#include "core/base/Diagnostic.h"
#include "core/base/Strings.h"
#include "core/document/profile/BaselineGraphs.h"
#include "core/document/profile/GemmLayers.h"
#include "core/document/profile/RecordedTimes.h"
#include "core/gemm/fusion/FlexGemmCall.h"
#include "core/gemm/fusion/GraphEdits.h"
#include "core/gemm/fusion/Lowering.h"
#include "core/gemm/fusion/PyTorchText.h"
#include "core/ir/Targets.h"
#include "core/ir/print/UnitsText.h"
#include "core/readers/files/GraphFile.h"
#include "core/recording/Recording.h"

namespace fxlens {
namespace {

void findOwners(ModelGemms& model) {
    const Graph& graph = model.graph;
    for (std::size_t at = 0; at < model.gemms.size(); ++at) {
        ModelGemm& gemm = model.gemms[at];
        for (const NodeId id : gemm.region) model.owners[id] = at;
        const bool isFlexGemm = graph[gemm.node].call.calls(target::kFlexGemm);
        gemm.isBare = !isFlexGemm && std::ranges::all_of(gemm.region, [&](NodeId id) {
            return id == gemm.node || isViewOrPart(graph, id);
        });
        if (!isFlexGemm) continue;
        for (const NodeId input : graph.inputs(gemm.node))
            if (const SubgraphId body = graph.subgraphNamedBy(input); body != SubgraphId::None)
                for (const NodeId id : graph.nodes(body)) model.owners[id] = at;
    }
    for (const ModelGemm& gemm : model.gemms)
        for (const NodeId dependent : gemm.dependents)
            model.gemms[model.owners.at(dependent)].isTied = true;
}

/// Such as the V of a joint Q, K and V, once that is split.
void findPlainProducts(const Graph& fused, ModelGemm& gemm) {
    const auto add = [&](NodeId id) {
        if (fused.contains(id) && isProduct(fused[id].call)) gemm.plainProducts.push_back(id);
    };
    add(gemm.node);
    std::ranges::for_each(gemm.made, add);
}

std::string structureOf(const ModelGemms& model, const ModelGemm& gemm) {
    if (!gemm.canBeTimed()) return gemm.op + joined(gemm.sizes, " ", &Sym::text);
    std::string structure = gemm.isTied ? "tied" : "";
    try {
        for (const auto* parts : {&gemm.kernels, &gemm.plainProducts})
            for (const NodeId id : *parts) structure += structureOf(isolatedGemm(model.fused, id));
        const BaselineGraphs baseline = baselineGraphsOf(model, gemm);
        structure += structureOf(baseline.whole);
    } catch (const InputError& error) {
        structure += error.what();  // profiling it will say the same
    }
    return structure;
}

/// The recorded times are those of the sizes in the run.
bool hasRecordedSizes(const Graph& graph, const RecordedGraph& recorded) {
    return std::ranges::all_of(graph.bindings(), [&](const auto& binding) {
        const auto hint = recorded.hints.find(binding.first);
        return hint != recorded.hints.end() && hint->second == binding.second;
    });
}

}  // namespace

const ModelGemm* ModelGemms::ownerOf(NodeId node) const {
    const auto owner = owners.find(node);
    return owner == owners.end() ? nullptr : &gemms[owner->second];
}

ModelGemms modelGemmsOf(Graph graph, StepId state, const RecordedGraph* recorded,
                        const Bindings& sizes, const Progress& progress) {
    requireRunnable(graph);
    for (const auto& [symbol, value] : sizes) replay(graph, {edit::BindSymbol{symbol, value}});
    FusionPlan plan = planFusions(graph, {.progress = progress});
    ModelGemms model{.graph = std::move(graph), .fused = std::move(plan.fused)};
    for (PlannedGemm& gemm : plan.gemms) model.gemms.push_back({std::move(gemm)});
    nameLayersBySource(model);
    findOwners(model);
    for (ModelGemm& gemm : model.gemms) findPlainProducts(model.fused, gemm);
    if (recorded && recorded->isOfRun(state) && hasRecordedSizes(model.graph, *recorded))
        addRecordedTimes(model, recorded->run, indexOf(state) == recorded->steps);

    std::map<std::string, std::size_t> firsts;
    for (std::size_t at = 0; at < model.gemms.size(); ++at) {
        progress.throwIfCancelled();
        model.gemms[at].firstEqual =
            firsts.try_emplace(structureOf(model, model.gemms[at]), at).first->second;
    }
    return model;
}

std::string regionText(const ModelGemm& gemm) {
    return fmt::format("It takes in {}{}.", counted(gemm.region.size() - 1, "node"),
                       gemm.sized ? ", and saves " + bytesText(gemm.saved.total()) : "");
}

std::string pyTorchTextOf(const ModelGemms& model, const ModelGemm& gemm) {
    if (!gemm.isFused())
        throw std::invalid_argument(model.graph.pathOf(gemm.node) + " has no region. " +
                                    gemm.stops);
    return joined(gemm.kernels, "\n\n",
                  [&](NodeId kernel) { return pyTorchText(isolatedGemm(model.fused, kernel)); });
}

}  // namespace fxlens
