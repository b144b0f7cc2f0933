#pragma once

#include "core/ir/Graph.h"

namespace fxlens {

/// The graph object of docs/command-line.md, as one line of JSON.
std::string printJson(const Graph& graph);

}  // namespace fxlens
