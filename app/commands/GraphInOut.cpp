#include "app/commands/GraphInOut.h"

#include <iostream>

#include "core/document/AnyFile.h"
#include "core/ir/print/GraphJson.h"
#include "core/ir/print/ReadablePrinter.h"
#include "core/ops/Operator.h"
#include "core/ops/meta/Derive.h"
#include "core/recording/Replay.h"

namespace fxlens {

Flag pathFlag() {
    return {"PATH", "A file, archive or folder with graphs, or - for standard input",
            &Options::path, true};
}

Flag graphFlag() { return {"--graph", "Which graph of the file, from 0", &Options::graph}; }

Flag stepFlag() {
    return {"--step", "In a recording: the graph after its first K steps", &Options::step};
}

Flag jsonFlag() { return {"--json", "Print JSON", &Options::json}; }

GraphFile openInput(const Options& options, const Wanted& wanted) {
    GraphFile file = openAnyFile(options.path, {}, wanted);
    for (const Diagnostic& problem : file.problems)
        std::cerr << problem.text() << (isRecording(file) ? "\n" : " (this graph is left out)\n");
    return file;
}

Graph chosenGraph(GraphFile& file, std::size_t index, const Options& options) {
    Graph graph = options.step && index < file.graphs.size()
                      ? graphAfter(file.graphs[index], *options.step)
                      : takeGraph(file, index);
    if (const GraphEntry& entry = file.graphs[index]; !entry.caveat.empty())
        std::cerr << Diagnostic{entry.file, entry.line, "note: " + entry.caveat}.text() << '\n';
    return graph;
}

Graph openGraph(const Options& options, std::shared_ptr<const RecordedGraph>* recorded) {
    GraphFile file = openInput(options, {.only = options.graph, .wholeList = false});
    Graph graph = chosenGraph(file, options.graph, options);
    if (recorded) *recorded = file.graphs[options.graph].recorded;
    return graph;
}

OutputFile claimOutput(const Options& options, const std::string& path, OutputFile::Kind kind) {
    return {path, kind, {options.path, options.otherPath, options.patterns}};
}

void printGraph(const Graph& graph, const Options& options) {
    // A pass may leave nodes out of order for a later one to sort.
    if (!options.step) requireRunnable(graph);
    const auto flopsOf = [&](NodeId id) {
        const Call& call = graph[id].call;
        return familyOf(call) == Family::Matmul ? deriveFromStated(graph, call).flops
                                                : std::nullopt;
    };
    std::cout << (options.json ? printJson(graph, flopsOf) + "\n" : printReadable(graph));
}

}  // namespace fxlens
