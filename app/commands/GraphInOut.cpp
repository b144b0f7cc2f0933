#include "app/commands/GraphInOut.h"

#include <iostream>

#include "core/containers/AnyFile.h"
#include "core/text/GraphJson.h"
#include "core/text/ReadablePrinter.h"

namespace fxlens {

Flag pathFlag() {
    return {"PATH", "A file, archive or folder with graphs, or - for standard input",
            &Options::path, true};
}

Flag graphFlag() { return {"--graph", "Which graph of the file, from 0", &Options::graph}; }

Flag jsonFlag() { return {"--json", "Print JSON", &Options::json}; }

GraphFile openInput(const Options& options, const Wanted& wanted) {
    GraphFile file = openAnyFile(options.path, {}, wanted);
    for (const Diagnostic& problem : file.problems)
        std::cerr << problem.text() << " (this graph is left out)\n";
    return file;
}

Graph openGraph(const Options& options) {
    GraphFile file = openInput(options, {.only = options.graph, .wholeList = false});
    Graph graph = takeGraph(file, options.graph);
    if (const GraphEntry& entry = file.graphs[options.graph]; !entry.caveat.empty())
        std::cerr << Diagnostic{entry.file, entry.line, "note: " + entry.caveat}.text() << '\n';
    return graph;
}

void printGraph(const Graph& graph, const Options& options) {
    requireRunnable(graph);
    std::cout << (options.json ? printJson(graph) + "\n" : printReadable(graph));
}

}  // namespace fxlens
