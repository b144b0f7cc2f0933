#pragma once

#include "core/verify/Sizing.h"

namespace fxlens::eval {

/// Makes sizes smaller until the work is about `budget`, or no more can be. Sizes that were equal
/// stay equal, and every operator accepts its operands. Sizes that a constant of the region may
/// stand for, as 1/4096 does in a mean, are kept unless the work would then exceed `limit`.
SizedRegion shrunk(const SizedRegion& region, double budget, double limit);

}  // namespace fxlens::eval
