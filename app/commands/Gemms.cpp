#include <fmt/format.h>

#include <algorithm>
#include <iostream>

#include "app/commands/GraphInOut.h"
#include "core/base/Json.h"
#include "core/base/Strings.h"
#include "core/document/profile/ModelGemms.h"
#include "core/ir/SymParser.h"
#include "core/recording/Recording.h"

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

Json gemmJson(const ModelGemms& model, const ModelGemm& gemm) {
    const Graph& graph = model.graph;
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
            {"bytes_saved", gemm.sized ? Json(gemm.saved.total()) : Json()},
            {"us", gemm.recorded ? Json(gemm.recorded->microseconds) : Json()},
            {"share", gemm.recorded ? Json(model.shareOf(*gemm.recorded)) : Json()},
            {"shares_kernel", gemm.recorded ? Json(!gemm.recorded->isWhole) : Json()}};
}

std::string gemmText(const ModelGemms& model, const ModelGemm& gemm) {
    Sizes sizes = gemm.sizes;
    if (!sizes.empty() && sizes[0] == 1) sizes.erase(sizes.begin());
    std::string text = fmt::format("{}: {} {}{}\n", model.graph.pathOf(gemm.node), gemm.op,
                                   joined(sizes, " x ", &Sym::text),
                                   gemm.module.empty() ? "" : " in " + gemm.module);
    if (gemm.region.size() > 1) text += "    " + regionText(gemm) + "\n";
    if (const auto& time = gemm.recorded)
        text += fmt::format("    It took {:.1f} us on {}, {:.1f}% of the graph{}.\n",
                            time->microseconds, model.recordedOn, 100 * model.shareOf(*time),
                            time->isWhole ? "" : ", and shares a kernel with other work");
    return text + "    " + gemm.stops + "\n";
}

void printAsPyTorch(const ModelGemms& model, const std::string& name) {
    const auto gemm = std::ranges::find(
        model.gemms, name, [&](const ModelGemm& each) { return model.graph.pathOf(each.node); });
    if (gemm == model.gemms.end()) throw std::invalid_argument("no product is named " + name);
    std::cout << pyTorchTextOf(model, *gemm);
}

/// A recording begins with Dynamo's graph, but it is Inductor's that has kernels and times.
std::size_t defaultGraphOf(const GraphFile& file) {
    const auto lowered = std::ranges::find_if(file.graphs, [](const GraphEntry& entry) {
        return entry.recorded &&
               (entry.recorded->name == "inference" || entry.recorded->name == "forward");
    });
    if (lowered == file.graphs.end()) return 0;
    const auto index = static_cast<std::size_t>(lowered - file.graphs.begin());
    std::cerr << fmt::format("This is graph {} ({}). Choose another with --graph.\n", index,
                             lowered->recorded->name);
    return index;
}

void listGemms(const Options& options) {
    GraphFile file =
        openInput(options, {.only = options.onlyGraph.value_or(0), .wholeList = false});
    const std::size_t index = options.onlyGraph ? *options.onlyGraph : defaultGraphOf(file);
    Graph graph = chosenGraph(file, index, options);
    const std::shared_ptr<const RecordedGraph> recorded = file.graphs[index].recorded;
    StepId state = recorded && !options.step ? recorded->history.current() : StepId::Start;
    if (recorded && options.step > 0U) state = recorded->history.line().at(*options.step - 1);
    const ModelGemms model =
        modelGemmsOf(std::move(graph), state, recorded.get(), parseBindings(options.sizes));
    if (!options.asPyTorch.empty()) return printAsPyTorch(model, options.asPyTorch);
    Json gemms = Json::array();
    for (const ModelGemm& gemm : model.gemms) {
        if (options.json)
            gemms.push_back(gemmJson(model, gemm));
        else
            std::cout << gemmText(model, gemm);
    }
    if (options.json)
        std::cout << jsonLine(
                         {{"gemms", std::move(gemms)},
                          {"device", model.recordedOn.empty() ? Json() : Json(model.recordedOn)}})
                  << '\n';
    else if (model.gemms.empty())
        std::cout << "The graph has no matrix product.\n";
}

}  // namespace

Subcommand gemmsCommand() {
    return {"gemms",
            "List the matrix products, with what fuses into each and the bytes that this saves",
            {pathFlag(),
             {"--graph", "Which graph of the file, from 0; of a recording, Inductor's first",
              &Options::onlyGraph},
             stepFlag(),
             {"--sizes", "Values of symbolic sizes: s0=4096,s1=128", &Options::sizes},
             {"--as-pytorch", "Print this product's region as PyTorch code", &Options::asPyTorch},
             jsonFlag()},
            listGemms};
}

}  // namespace fxlens
