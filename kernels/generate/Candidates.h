#pragma once

#include "kernels/generate/KernelConfig.h"

namespace fxlens {

/// The configurations worth trying, with the one that a cost model expects to win first.
std::vector<KernelConfig> candidateConfigs(const GemmProblem& problem, const Target& target);

}  // namespace fxlens
