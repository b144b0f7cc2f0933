#pragma once

#include "core/ir/Graph.h"
#include "core/layout/Drawing.h"

namespace fxlens {

/// The geometry, in the form of docs/command-line.md.
std::string drawingJson(const Drawing& drawing, const Graph& graph);

/// A DOT graph with the same boxes and positions; `neato -n` draws it as it is.
std::string drawingDot(const Drawing& drawing);

}  // namespace fxlens
