#include <iostream>

#include "app/commands/GraphInOut.h"
#include "core/ir/print/GraphJson.h"
#include "core/ir/print/ReadablePrinter.h"
#include "core/ops/meta/Metadata.h"

namespace fxlens {
namespace {

void printInferred(Graph graph, const Options& options) {
    requireRunnable(graph);
    const Metadata metadata(graph, Fallback::Nothing);
    for (const SubgraphId subgraph : graph.subgraphs())
        for (const NodeId id : graph.nodes(subgraph))
            if (const std::string& error = metadata[id].error; !error.empty())
                std::cerr << Diagnostic{options.path, graph[id].origin.line,
                                        graph[id].name + ": " + error}
                                 .text()
                          << '\n';
    graph = restated(std::move(graph), metadata);
    if (options.json)
        std::cout << printJson(graph, [&](NodeId id) { return metadata[id].flops; }) << '\n';
    else
        std::cout << printReadable(graph);
}

}  // namespace

Subcommand printCommand() {
    const Flag infer{"--infer", "Derive all metadata from the inputs, and name shape errors",
                     &Options::infer};
    return {"print",
            "Print a graph as print_readable does",
            {pathFlag(), graphFlag(), stepFlag(), jsonFlag(), infer},
            [](const Options& options) {
                if (options.infer)
                    printInferred(openGraph(options), options);
                else
                    printGraph(openGraph(options), options);
            }};
}

}  // namespace fxlens
