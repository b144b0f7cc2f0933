#pragma once

#include "core/verify/Sizing.h"

namespace fxlens::eval {

/// How far some sizes may shrink. Positions, indices and counts must still reach well past each
/// number that they meet and each narrow dtype that they pass through. Otherwise a sliding window,
/// say, would hide nothing, and its loss would not show.
std::map<std::int64_t, std::int64_t> leastSizesOf(const SizedRegion& region);

/// Up to this, a dtype holds every whole number.
double wholeNumbersUpTo(DType dtype);

}  // namespace fxlens::eval
