#pragma once

#include "core/readers/text/FunctionReader.h"

namespace fxlens {

/// Reads the classes and the `load_args` of an fx_graph_runnable.py. The last class is the graph,
/// and those that it instantiates are its subgraphs. Throws InputError and Cancelled.
Graph readRepro(TextPosition position, const Progress& progress = {});

}  // namespace fxlens
