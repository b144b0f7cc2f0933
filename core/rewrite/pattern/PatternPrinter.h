#pragma once

#include "core/rewrite/pattern/Pattern.h"

namespace fxlens {

/// Python that builds the pattern in PyTorch and assigns it to `name`: imports, then one line a
/// call.
std::string patternAsPython(const PatternExpr& pattern, std::string_view name);

}  // namespace fxlens
