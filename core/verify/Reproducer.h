#pragma once

#include "core/verify/Counterexample.h"

namespace fxlens {

/// A script that shows the same difference in plain PyTorch, on the CPU, and then exits with 1.
/// Throws std::runtime_error if the region holds text that is not safe to run.
std::string reproducerOf(const Counterexample& counterexample);

}  // namespace fxlens
