#pragma once

#include "core/ir/Graph.h"

namespace fxlens {

/// mm, addmm, bmm and baddbmm: the products that PyTorch's own flex_gemm takes.
const std::vector<Name>& plainGemmTargets();
bool isPlainGemm(const Call& call);
/// The products that a kernel computes: those, with out_dtype too, _scaled_mm and _grouped_mm.
const std::vector<Name>& gemmTargets();
bool isGemm(const Call& call);

/// The two matrices of such a product, and the tensor that addmm or baddbmm adds, or None.
struct GemmOperands {
    explicit GemmOperands(const Call& gemm);
    NodeId a = NodeId::None, b = NodeId::None, bias = NodeId::None;
};

bool isInlineAssembly(const Call& call);
/// Whether the node is a flex_gemm whose body has any but that of nvfp4_pack, which is never
/// compiled.
bool hasInlineAssembly(const Graph& graph, NodeId id);
/// Whether the call is the inline assembly of PyTorch's nvfp4_pack, which rounds pairs to fp4.
bool isFloat4Pack(const Call& call);

/// Every flex_gemm node, subgraphs included.
std::vector<NodeId> flexGemmNodes(const Graph& graph);

/// The symbols that need a value before the node can run: those of its operands, and of the
/// tensors that these are views of.
std::set<std::string> freeSymbolsOf(const Graph& graph, NodeId flexGemm);

}  // namespace fxlens
