#include "core/io/GraphFile.h"

#include <fmt/core.h>

#include "core/base/Files.h"
#include "core/base/Strings.h"
#include "core/ir/Lint.h"
#include "core/text/CleanText.h"
#include "core/text/ReadableReader.h"

namespace fxlens {
namespace {

std::string whyNoGraph(std::string_view text) {
    if (trimmed(text).empty()) return "the file is empty";
    if (text.substr(0, 4096).find('\0') != std::string_view::npos) return "the file is not text";
    return "no FX graph here: expected the `def forward(...)` that print_readable() writes";
}

}  // namespace

GraphFile openGraphFile(const std::string& path, const Progress& progress) {
    return openGraphBytes(path, readFile(path, kMaxInputBytes, progress), progress);
}

GraphFile openGraphBytes(std::string name, std::string bytes, const Progress& progress) {
    const std::string text = cleanText(std::move(bytes), progress);
    ReadGraphs read = readReadable(text, progress);
    if (read.graphs.empty())
        throw read.errors.empty() ? InputError(1, whyNoGraph(text)) : read.errors[0];
    GraphFile file{std::move(name), std::move(read.graphs)};
    for (const InputError& error : read.errors) file.problems.push_back(error.in(file.path));
    return file;
}

Graph takeGraph(GraphFile& file, std::size_t index) {
    if (index >= file.graphs.size())
        throw InputError(1, fmt::format("there is no graph {}: the file has {}, counted from 0",
                                        index, counted(file.graphs.size(), "graph")));
    return std::move(file.graphs[index]);
}

void requireRunnable(const Graph& graph) {
    const std::vector<Problem> problems = lint(graph);
    if (!problems.empty())
        throw InputError(graph[problems[0].node].origin.line, problems[0].message);
}

}  // namespace fxlens
