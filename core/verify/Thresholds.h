#pragma once

#include "core/verify/Sizing.h"

namespace fxlens::eval {

/// How far some sizes may shrink. Positions must still reach well past each number that they meet,
/// or a sliding window, say, would hide nothing and its loss would not show.
std::map<std::int64_t, std::int64_t> leastSizesOf(const SizedRegion& region);

}  // namespace fxlens::eval
