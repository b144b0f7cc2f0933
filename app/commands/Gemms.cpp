#include <fmt/core.h>

#include <algorithm>
#include <iostream>

#include "app/commands/GraphInOut.h"
#include "core/base/Json.h"
#include "core/base/Strings.h"
#include "core/gemm/fusion/FlexGemmCall.h"
#include "core/gemm/fusion/FusionPlan.h"
#include "core/gemm/fusion/PyTorchText.h"
#include "core/ir/SymParser.h"

namespace fxlens {
namespace {

Json sizesJson(const Sizes& sizes) {
    if (sizes.empty()) return {};
    Json json;
    auto size = sizes.begin();
    for (const char* name : {"batch", "m", "n", "k"}) {
        json[name] = size->constant() ? Json(size->constant().value_or(0)) : Json(size->text());
        ++size;
    }
    return json;
}

Json gemmJson(const Graph& graph, const PlannedGemm& gemm) {
    Json region = Json::array();
    for (const NodeId id : gemm.region) region.push_back(graph.pathOf(id));
    return {{"node", graph.pathOf(gemm.node)},
            {"operator", gemm.op},
            {"module", gemm.module.empty() ? Json() : Json(gemm.module)},
            {"sizes", sizesJson(gemm.sizes)},
            {"region", std::move(region)},
            {"joined_with",
             gemm.joinedWith == NodeId::None ? Json() : Json(graph.pathOf(gemm.joinedWith))},
            {"stops", gemm.stops},
            {"bytes_saved", gemm.sized ? Json(gemm.saved.total()) : Json()}};
}

std::string gemmText(const Graph& graph, const PlannedGemm& gemm) {
    Sizes sizes = gemm.sizes;
    if (!sizes.empty() && sizes[0] == 1) sizes.erase(sizes.begin());
    std::string text = fmt::format("{}: {} {}{}\n", graph.pathOf(gemm.node), gemm.op,
                                   joined(sizes, " x ", &Sym::text),
                                   gemm.module.empty() ? "" : " in " + gemm.module);
    if (gemm.region.size() > 1)
        text += fmt::format("    It takes in {}{}.\n", counted(gemm.region.size() - 1, "node"),
                            gemm.sized ? fmt::format(", and saves {:.1f} MB",
                                                     static_cast<double>(gemm.saved.total()) / 1e6)
                                       : "");
    return text + "    " + gemm.stops + "\n";
}

void printAsPyTorch(const Graph& graph, const FusionPlan& plan, const std::string& name) {
    const auto gemm = std::ranges::find(
        plan.gemms, name, [&](const PlannedGemm& each) { return graph.pathOf(each.node); });
    if (gemm == plan.gemms.end()) throw std::invalid_argument("no product is named " + name);
    if (gemm->kernels.empty())
        throw std::invalid_argument(fmt::format("{} has no region. {}", name, gemm->stops));
    std::cout << joined(gemm->kernels, "\n\n", [&](NodeId kernel) {
        return pyTorchText(isolatedGemm(plan.fused, kernel));
    });
}

void listGemms(const Options& options) {
    Graph graph = openGraph(options);
    requireRunnable(graph);
    for (const auto& [symbol, value] : parseBindings(options.sizes))
        replay(graph, {edit::BindSymbol{symbol, value}});
    const FusionPlan plan = planFusions(graph);
    if (!options.asPyTorch.empty()) return printAsPyTorch(graph, plan, options.asPyTorch);
    Json gemms = Json::array();
    for (const PlannedGemm& gemm : plan.gemms) {
        if (options.json)
            gemms.push_back(gemmJson(graph, gemm));
        else
            std::cout << gemmText(graph, gemm);
    }
    if (options.json)
        std::cout << jsonLine({{"gemms", std::move(gemms)}}) << '\n';
    else if (plan.gemms.empty())
        std::cout << "The graph has no matrix product.\n";
}

}  // namespace

Subcommand gemmsCommand() {
    return {"gemms",
            "List the matrix products, with what fuses into each and the bytes that this saves",
            {pathFlag(),
             graphFlag(),
             stepFlag(),
             {"--sizes", "Values of symbolic sizes: s0=4096,s1=128", &Options::sizes},
             {"--as-pytorch", "Print this product's region as a call of flex_gemm",
              &Options::asPyTorch},
             jsonFlag()},
            listGemms};
}

}  // namespace fxlens
