#pragma once

#include "core/gemm/problem/GemmProblem.h"

namespace fxlens {

/// What the CUDA sources call these.
std::string_view cudaNameOf(DType dtype);
std::string_view cudaNameOf(Reduction::Kind kind);

/// The function template `epilogue`, which the kernels call on their own kind of `Io`: a loop over
/// a thread's pairs, and one more after each round of reductions. `late_epilogue` follows it if
/// there are passes, and what the two call comes before them.
std::string epilogueSource(const GemmProblem& problem);

}  // namespace fxlens
