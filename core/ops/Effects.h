#pragma once

#include "core/ir/Graph.h"

namespace fxlens {

/// Whether Inductor's matcher counts the call as a mutation, which no match may span.
bool isMutation(const Call& call);

/// Whether a node must stay even when nothing uses it. An operator that we do not know might
/// write to its arguments, so it stays.
bool hasSideEffects(const Graph& graph, NodeId id);

}  // namespace fxlens
