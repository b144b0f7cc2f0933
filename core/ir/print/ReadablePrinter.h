#pragma once

#include "core/ir/Graph.h"

namespace fxlens {

/// The graph and its subgraphs, in the form of `print_readable` with strides and devices.
std::string printReadable(const Graph& graph);

/// One node as a line of Python, without the frees that follow it.
std::string printStatement(const Graph& graph, NodeId id, bool annotated = true);

std::string printArgument(const Graph& graph, const Argument& argument);

}  // namespace fxlens
