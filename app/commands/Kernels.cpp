#include <fmt/format.h>

#include <iostream>

#include "app/commands/GraphInOut.h"
#include "core/base/Json.h"
#include "core/base/Strings.h"
#include "core/document/AnyFile.h"
#include "core/document/inspect/Kernels.h"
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

void print(std::size_t number, const std::string& name, const RunFindings& run, const Graph& graph,
           bool withSource) {
    const double total = totalMicroseconds(run);
    std::cout << fmt::format(
        "graph {}, {}: {}{}\n", number, name, counted(run.kernels.size(), "kernel"),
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
    GraphFile file = openAnyFile(options.path);
    if (isRecording(file)) requireRecording(file);
    Json kernels = Json::array();
    bool hasAny = false;
    for (std::size_t number = 0; number < file.graphs.size(); ++number) {
        GraphEntry& entry = file.graphs[number];
        const auto& recorded = entry.recorded;
        if (recorded ? recorded->run.kernels.empty() : !entry.kernels) continue;
        hasAny = true;
        const Graph graph = recorded
                                ? graphAt(recorded->history, static_cast<StepId>(recorded->steps))
                                : entry.take();
        const RunFindings run = recorded ? recorded->run : findingsOf(*entry.kernels, graph);
        if (!options.json)
            print(number, entry.name, run, graph, options.source);
        else
            for (const RecordedKernel& kernel : run.kernels)
                kernels.push_back(jsonOf(number, run, kernel, graph));
    }
    if (options.json)
        std::cout << jsonLine({{"kernels", std::move(kernels)}}) << '\n';
    else if (!hasAny)
        std::cout << "The file holds no kernels of Inductor's.\n";
}

}  // namespace

Subcommand kernelsCommand() {
    return {"kernels",
            "List the kernels that Inductor generated or called, with their nodes and times",
            {{"PATH", "A recording, a TORCH_TRACE log, a debug folder or an output_code.py",
              &Options::path, true},
             jsonFlag(),
             {"--source", "Print each generated kernel's source too", &Options::source}},
            listKernels,
            "Times come from `fxlens record --profile`."};
}

}  // namespace fxlens
