#pragma once

#include "core/gemm/problem/GemmProblem.h"

namespace fxlens {

/// The CUDA function `epilogue`, which computes all results for the pairs of columns that one
/// thread holds. It is a loop over the pairs, broken at each reduction.
std::string epilogueSource(const GemmProblem& problem);

}  // namespace fxlens
