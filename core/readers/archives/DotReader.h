#pragma once

#include "core/ir/Graph.h"
#include "core/readers/text/Excerpt.h"

namespace fxlens {

/// Reads what FxGraphDrawer writes. `caveat` says so if the drawing leaves the order of operands
/// open. Throws InputError.
Graph readDot(const Excerpt& excerpt, std::string& caveat);

}  // namespace fxlens
