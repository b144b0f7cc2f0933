#pragma once

#include "core/rewrite/passes/attention/Forms.h"
#include "core/rewrite/pattern/Matcher.h"

namespace fxlens::attention {

/// Checks the constants that the pattern ignores: permutations, reduced dimensions, shapes, casts,
/// fill values and alphas. PyTorch does not, and so also fuses what only looks like attention.
/// Throws Declined.
void requireAttention(const Graph& graph, const Variant& variant, const Match& match);

}  // namespace fxlens::attention
