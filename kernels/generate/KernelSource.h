#pragma once

#include "kernels/generate/KernelConfig.h"

namespace fxlens {

/// How the epilogue computes tanh, exp, erf and division. See kernels/cuda/math.cuh.
enum class MathMode : std::uint8_t { Exact, Fine, Coarse, Fast };

std::string_view nameOf(MathMode mode);

/// The cheapest mode whose error stays below the rounding of the widest result.
MathMode mathModeFor(const GemmProblem& problem);

// Both sources need no header. They hold no text from the user's file, but for the instructions and
// numbers of its inline assembly.

/// `fused_gemm` and its passes.
std::string fusedSource(const GemmProblem& problem, const KernelConfig& config, MathMode mode);
/// The same with timers. Its `fused_gemm` also takes the `Log` of kernels/cuda/timers.cuh.
std::string timedSource(const GemmProblem& problem, const KernelConfig& config, MathMode mode);
/// The separate epilogue kernels, and those that fill, copy and compare.
std::string supportSource(const GemmProblem& problem, const Target& target, MathMode mode);

}  // namespace fxlens
