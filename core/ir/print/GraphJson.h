#pragma once

#include <functional>

#include "core/ir/Graph.h"

namespace fxlens {

/// The graph object of docs/command-line.md, as one line of JSON.
/// `flopsOf` may be empty.
std::string printJson(const Graph& graph,
                      const std::function<std::optional<Sym>(NodeId)>& flopsOf = {});

}  // namespace fxlens
