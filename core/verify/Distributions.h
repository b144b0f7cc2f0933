#pragma once

#include "core/verify/Trials.h"

namespace fxlens::eval {

/// For two sides that draw other random numbers from the same seed: a clause on how their results
/// are distributed otherwise, over many seeds and on the same inputs; or nothing if they are alike.
std::optional<std::string> differenceInDistribution(Trials& trials);

}  // namespace fxlens::eval
