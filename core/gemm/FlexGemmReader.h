#pragma once

#include "core/gemm/GemmProblem.h"

namespace fxlens {

/// Reads a flex_gemm node and its body. What cannot be fused is refused with an InputError that
/// names the node.
GemmProblem readFlexGemm(const Graph& graph, NodeId node);

}  // namespace fxlens
