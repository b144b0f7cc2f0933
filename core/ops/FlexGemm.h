#pragma once

#include "core/ir/Graph.h"

namespace fxlens {

/// mm, addmm, bmm or baddbmm.
const std::vector<Name>& gemmTargets();
bool isGemm(const Call& call);

/// Whether the call is the inline assembly of PyTorch's nvfp4_pack, which rounds pairs to fp4.
bool isFloat4Pack(const Call& call);

/// Every flex_gemm node, subgraphs included.
std::vector<NodeId> flexGemmNodes(const Graph& graph);

/// The symbols that need a value before the node can run: those of its operands, and of the
/// tensors that these are views of.
std::set<std::string> freeSymbolsOf(const Graph& graph, NodeId flexGemm);

}  // namespace fxlens
