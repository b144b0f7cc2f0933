#pragma once

#include "core/base/Diagnostic.h"
#include "core/base/Progress.h"
#include "core/ir/Graph.h"

namespace fxlens {

struct ReadGraphs {
    std::vector<Graph> graphs;
    std::vector<InputError> errors;  ///< One for each graph that is broken, and so left out.
};

/// Finds each graph that `print_readable` or `gm.code` wrote, among any other text. A class that
/// is indented under a graph is its subgraph. `text` comes from `cleanText`. Throws Cancelled.
ReadGraphs readReadable(std::string_view text, const Progress& progress = {});

}  // namespace fxlens
