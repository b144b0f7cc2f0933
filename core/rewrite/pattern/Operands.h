#pragma once

#include "core/rewrite/pattern/Matcher.h"

namespace fxlens {

/// A part of a pattern and the argument that it must match.
using Leaf = std::pair<const PatternExpr*, const Argument*>;

/// Appends the leaves of a call's pattern, each with its argument, in the matcher's order. The
/// numbers of positional arguments must be equal. Returns the reason if they cannot be paired.
std::optional<MissReason> pairOperands(const PatternExpr& pattern, const Call& call,
                                       std::vector<Leaf>& leaves);

/// For a CallModule pattern, whether the node's module is known to be of one of its classes. True
/// for any other pattern.
bool acceptsClassOf(const PatternExpr& pattern, const Node& node);

}  // namespace fxlens
