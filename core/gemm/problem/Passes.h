#pragma once

#include "core/gemm/problem/GemmProblem.h"

/// A reduction that no tile holds, such as one over whole rows, is finished by small kernels after
/// the first. Each of these passes fills one output: a result, or a float32 tensor for later ones.
namespace fxlens {

enum class FirstKernel : std::uint8_t {
    Fused,     ///< It has the product in its registers, and stores it only if a pass needs it.
    Separate,  ///< It reads a stored product, as its passes do. It reduces along N, by halves.
};

/// Decides which outputs are late, and adds the outputs and the passes that these need.
GemmProblem withPasses(GemmProblem problem, FirstKernel first);

/// Throws FusionRefused if fusing the problem is possible but cannot be expected to pay.
void requireWorthFusing(const Graph& graph, const GemmProblem& problem);

}  // namespace fxlens
