#pragma once

#include "kernels/generate/KernelConfig.h"

namespace fxlens {

/// `launch_fused_gemm`, to follow `fusedSource` in a file for nvcc.
std::string hostSource(const GemmProblem& problem, const KernelConfig& config);

}  // namespace fxlens
