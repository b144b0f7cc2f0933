#pragma once

#include "core/gemm/problem/EpilogueReader.h"

namespace fxlens {

/// Sets the sizes, operands, scales and groups of a problem from the GEMM of a body.
/// Throws FusionRefused.
void readProduct(const Graph& graph, const BodyOperands& operands, NodeId gemm,
                 GemmProblem& problem);

}  // namespace fxlens
