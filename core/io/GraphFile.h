#pragma once

#include "core/base/Diagnostic.h"
#include "core/base/Progress.h"
#include "core/ir/Graph.h"

namespace fxlens {

/// The graphs of one file, or of one paste.
struct GraphFile {
    std::string path;
    std::vector<Graph> graphs;         ///< Never empty.
    std::vector<Diagnostic> problems;  ///< One for each graph that is broken, and so left out.
};

/// The format is found from the content, which is never executed. If no graph can be read, these
/// throw InputError with the first cause. They also throw Cancelled.
GraphFile openGraphFile(const std::string& path, const Progress& progress = {});
GraphFile openGraphBytes(std::string name, std::string bytes, const Progress& progress = {});

/// Takes graph number `index` out of the file. Throws InputError if there is none.
Graph takeGraph(GraphFile& file, std::size_t index);

/// Throws InputError for the first fault that `lint` finds.
void requireRunnable(const Graph& graph);

}  // namespace fxlens
