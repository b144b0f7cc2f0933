#pragma once

#include "core/ir/Graph.h"

namespace fxlens {

/// Every flex_gemm node, subgraphs included.
std::vector<NodeId> flexGemmNodes(const Graph& graph);

/// The symbols that need a value before the node can run: those of its operands, and of the
/// tensors that these are views of.
std::set<std::string> freeSymbolsOf(const Graph& graph, NodeId flexGemm);

}  // namespace fxlens
