#pragma once

#include "core/layout/Level.h"

namespace fxlens {

/// A vertex without a preferred x goes where its neighbours are, or else stays in its turn.
RowOrder orderByPreferredX(const Rows& rows, PreferredX preferred = {});

/// Sweeps down and up, and keeps the order with the fewest crossings. Returns their number.
std::size_t untangle(const Rows& rows, RowOrder& order);

}  // namespace fxlens
