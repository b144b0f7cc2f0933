#pragma once

#include "core/readers/text/FunctionReader.h"

namespace fxlens {

/// The two forms with a line for each node. Neither holds subgraphs.
/// They throw InputError and Cancelled.

/// `print(gm.graph)`, from its first node on.
Graph readListing(TextPosition position, const Progress& progress = {});
/// `gm.graph.print_tabular()`, from its header on.
Graph readTable(TextPosition position, const Progress& progress = {});

/// From FX's spelling: "call_function". Throws InputError.
Op opNamed(std::string_view name, int line);

}  // namespace fxlens
