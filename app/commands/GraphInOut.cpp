#include "app/commands/GraphInOut.h"

#include <iostream>

#include "core/text/GraphJson.h"
#include "core/text/ReadablePrinter.h"

namespace fxlens {

Flag pathFlag() {
    return {"PATH", "A file with graphs, or - for standard input", &Options::path, true};
}

Flag graphFlag() { return {"--graph", "Which graph of the file, from 0", &Options::graph}; }

Flag jsonFlag() { return {"--json", "Print JSON", &Options::json}; }

GraphFile openInput(const Options& options) {
    GraphFile file = openGraphFile(options.path);
    for (const Diagnostic& problem : file.problems)
        std::cerr << problem.text() << " (this graph is left out)\n";
    return file;
}

Graph openGraph(const Options& options) {
    GraphFile file = openInput(options);
    return takeGraph(file, options.graph);
}

void printGraph(const Graph& graph, const Options& options) {
    requireRunnable(graph);
    std::cout << (options.json ? printJson(graph) + "\n" : printReadable(graph));
}

}  // namespace fxlens
