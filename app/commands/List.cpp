#include <fmt/core.h>

#include <iostream>

#include "app/commands/GraphInOut.h"
#include "core/base/Json.h"
#include "core/base/Strings.h"

namespace fxlens {
namespace {

void list(const Options& options) {
    const GraphFile file = openInput(options);
    Json graphs = Json::array();
    std::string text;
    for (const Graph& graph : file.graphs) {
        // One faulty graph must not hide the others of a log.
        if (file.graphs.size() == 1) requireRunnable(graph);
        text +=
            fmt::format("{}\t{}\t{}\n", graphs.size(), graph.name(), counted(graph.size(), "node"));
        graphs.push_back({{"name", graph.name()}, {"nodes", graph.size()}});
    }
    std::cout << (options.json ? jsonLine({{"graphs", std::move(graphs)}}) + "\n" : text);
}

}  // namespace

Subcommand listCommand() {
    return {"list", "List the graphs in a file", {pathFlag(), jsonFlag()}, list};
}

}  // namespace fxlens
