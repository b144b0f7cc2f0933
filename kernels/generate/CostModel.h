#pragma once

#include "kernels/generate/KernelConfig.h"

namespace fxlens {

/// Rough cycles of a fitted configuration. Only the order matters: it picks the default and the
/// ones that the tuner measures, and is never shown as a time.
double estimatedCycles(const KernelConfig& config, const GemmProblem& problem,
                       const Target& target);

}  // namespace fxlens
