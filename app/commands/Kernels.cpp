#include <fmt/core.h>

#include <iostream>

#include "app/commands/GraphInOut.h"
#include "core/base/Json.h"
#include "core/base/Strings.h"
#include "core/document/AnyFile.h"
#include "core/ir/GraphAt.h"
#include "core/recording/Recording.h"
#include "core/recording/Replay.h"

namespace fxlens {
namespace {

std::vector<std::string> nodeNames(const RecordedKernel& kernel, const Graph& graph) {
    std::vector<std::string> names;
    for (const NodeId id : kernel.nodes)
        if (graph.contains(id)) names.push_back(graph[id].name);
    return names;
}

Json jsonOf(std::size_t number, const RunFindings& run, const RecordedKernel& kernel,
            const Graph& graph) {
    const bool isTimed = kernel.microseconds.has_value();
    return {{"graph", number},
            {"name", kernel.name.text()},
            {"nodes", nodeNames(kernel, graph)},
            {"source", kernel.source.empty() ? Json() : Json(kernel.source.text())},
            {"us", isTimed ? Json(*kernel.microseconds) : Json()},
            {"device", isTimed ? Json(run.timedOn) : Json()}};
}

void print(std::size_t number, const RecordedGraph& recorded, const Graph& graph, bool withSource) {
    const RunFindings& run = recorded.run;
    double total = 0;
    for (const RecordedKernel& kernel : run.kernels) total += kernel.microseconds.value_or(0);
    std::cout << fmt::format(
        "graph {}, {}: {}{}\n", number, recorded.name, counted(run.kernels.size(), "kernel"),
        run.timedOn.empty() ? "" : fmt::format(", {:.1f} us in all on {}", total, run.timedOn));
    for (const RecordedKernel& kernel : run.kernels) {
        const std::string time =
            kernel.microseconds ? fmt::format("{:.1f} us", *kernel.microseconds) : "-";
        std::cout << fmt::format(
            "{}  {}  {}\n", run.timedOn.empty() ? "" : fmt::format("{:>12}", time),
            kernel.name.text(), abbreviated(joined(nodeNames(kernel, graph), ","), 80));
        if (withSource && !kernel.source.empty())
            std::cout << '\n' << kernel.source.text() << "\n\n";
    }
}

void listKernels(const Options& options) {
    const GraphFile file = openAnyFile(options.path);
    requireRecording(file);
    Json kernels = Json::array();
    bool hasAny = false;
    for (std::size_t number = 0; number < file.graphs.size(); ++number) {
        const auto& recorded = file.graphs[number].recorded;
        if (!recorded || recorded->run.kernels.empty()) continue;
        hasAny = true;
        const Graph graph = graphAt(recorded->history, static_cast<StepId>(recorded->steps));
        if (!options.json)
            print(number, *recorded, graph, options.source);
        else
            for (const RecordedKernel& kernel : recorded->run.kernels)
                kernels.push_back(jsonOf(number, recorded->run, kernel, graph));
    }
    if (options.json)
        std::cout << jsonLine({{"kernels", std::move(kernels)}}) << '\n';
    else if (!hasAny)
        std::cout << "The recording holds no kernels of Inductor's.\n";
}

}  // namespace

Subcommand kernelsCommand() {
    return {"kernels",
            "List the kernels that Inductor generated or called, with their nodes and times",
            {{"RECORDING", "A recording or a workspace", &Options::path, true},
             jsonFlag(),
             {"--source", "Print each generated kernel's source too", &Options::source}},
            listKernels,
            "Times come from `fxlens record --profile`."};
}

}  // namespace fxlens
