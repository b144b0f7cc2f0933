#pragma once

#include "core/ir/History.h"
#include "core/rewrite/pattern/GuardedRule.h"

namespace fxlens {

/// Tries one or two small changes to the graph, and words the first under which the rule matches
/// and passes its checks. Empty if there is none. The graph is left as it was.
std::string findSuggestion(History& history, const GuardedRule& guarded, NodeId anchor);

/// Whether the order of a call's first two arguments is a matter of taste.
bool isCommutative(const Call& call);

}  // namespace fxlens
