#pragma once

#include "core/readers/text/FunctionReader.h"
#include "core/readers/text/Repairs.h"

namespace fxlens {

/// The two forms with a line for each node. Only ExecuTorch lists subgraphs, its delegates.
/// They throw InputError and Cancelled.

/// `print(gm.graph)`, from its header or any node on.
Graph readListing(TextPosition position, Repairs& repairs, const Progress& progress = {});
/// `gm.graph.print_tabular()`, from its header on.
Graph readTable(TextPosition position, Repairs& repairs, const Progress& progress = {});

/// From FX's spelling: "call_function". Throws InputError.
Op opNamed(std::string_view name, int line);

}  // namespace fxlens
