#pragma once

#include "core/layout/BoxText.h"
#include "core/ops/meta/Metadata.h"

namespace fxlens {

/// Writes on each group what it holds, and sizes it: a folded one in full, a frame for its title.
void describeGroups(Drawing& drawing, const Graph& graph, const Metadata& metadata,
                    const std::vector<NodeId>& program, const Ruler& ruler);

}  // namespace fxlens
