#pragma once

#include "core/gemm/problem/FusionRefused.h"
#include "core/gemm/problem/GemmProblem.h"

namespace fxlens {

/// Reads a flex_gemm node and its body. What cannot be fused is refused with FusionRefused, and
/// unknown sizes with a plain InputError.
GemmProblem readFlexGemm(const Graph& graph, NodeId node);

}  // namespace fxlens
