#include "core/readers/files/GraphFile.h"

#include <fmt/format.h>

#include <utility>

#include "core/base/Strings.h"
#include "core/ir/Lint.h"
#include "core/readers/files/Collector.h"

namespace fxlens {

Graph GraphEntry::take(const Progress& progress) {
    return ready ? std::move(*std::exchange(ready, nullptr)) : unpack(progress);
}

GraphFile openGraphFile(const std::string& path, const Progress& progress) {
    return Collector({}, {}, progress).openPath(path);
}

GraphFile openGraphBytes(std::string name, std::string_view bytes, const Progress& progress) {
    return Collector({}, {}, progress).openBytes(std::move(name), bytes);
}

Graph takeGraph(GraphFile& file, std::size_t index) {
    if (index >= file.graphs.size())
        throw InputError(1, fmt::format("there is no graph {}: the file has {}, counted from 0",
                                        index, counted(file.graphs.size(), "graph")));
    return file.graphs[index].take();
}

void requireRunnable(const Graph& graph) {
    const std::vector<Problem> problems = lint(graph);
    if (!problems.empty())
        throw InputError(graph[problems[0].node].origin.line, problems[0].message);
}

}  // namespace fxlens
