#pragma once

#include "core/ir/Rewriter.h"

/// Graphs from Dynamo and torch.export call `linear`, `@` and Python's functions, where kernels are
/// made from ATen's operators. These take such calls apart, as a trace would.
namespace fxlens {

/// A GEMM, or a call that may become one: linear, matmul, torch.mm and their like.
bool isProduct(const Call& call);
const std::vector<Name>& productTargets();

/// Lowers a product and the users that its epilogue might take. Returns its GEMM. Throws InputError
/// if it has none.
NodeId lowerProduct(Rewriter& rewriter, NodeId product);

/// `lowerProduct` on a copy of the stretch of the graph that an epilogue can reach.
std::pair<Graph, NodeId> loweredCopy(const Graph& graph, NodeId product);

/// Lowers what it can of each flex_gemm's body, and the views that it is given.
void lowerFlexGemms(Graph& graph);

}  // namespace fxlens
