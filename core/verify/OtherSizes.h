#pragma once

#include "core/verify/Sizing.h"

namespace fxlens::eval {

/// Other values that a region's symbols could have: smaller, distinct from each other, and past
/// each number in the region that a size may meet. Each group is one idea, with its spellings in
/// the order to try them, as an operator may refuse some.
std::vector<std::vector<Bindings>> otherSizesFor(const SizedRegion& region);

}  // namespace fxlens::eval
