#pragma once

#include "core/ir/Rewriter.h"

namespace fxlens {

/// Inductor's `stable_topological_sort`. Returns how many nodes moved, or nothing for a cycle.
std::optional<std::size_t> sortStably(Rewriter& rewriter, SubgraphId subgraph);

}  // namespace fxlens
