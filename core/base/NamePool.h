#pragma once

#include <cstddef>

namespace fxlens {

/// About how much memory all Names so far hold. It never falls.
std::size_t bytesOfAllNames();

}  // namespace fxlens
