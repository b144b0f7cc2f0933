#pragma once

#include <functional>

#include "core/ir/Graph.h"

namespace fxlens {

/// Whether a node with this call can hold one value throughout when its inputs do.
bool keepsUniformity(const Call& call, bool throughReductions);
/// Whether it is on the list of views that Inductor's constant folder sees through.
bool isInductorFoldedView(const Call& call);

/// The number in every element of a node's result, as a Bool, an Int or a Float that is rounded to
/// its dtype; empty if that is not known. `valueOf` gives the same for its inputs, or None.
std::optional<Argument> uniformValueOf(const Graph& graph, NodeId id,
                                       const std::function<const Argument&(NodeId)>& valueOf);

/// The number as a tensor of that dtype holds it; empty for a dtype that we do not compute with.
std::optional<Argument> storedAs(DType dtype, const Argument& number);

}  // namespace fxlens
