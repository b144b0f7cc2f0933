#pragma once

#include "core/ir/Graph.h"

/// Which nodes share storage, by their Effects, so that it needs no metadata.
namespace fxlens {

/// The node whose storage this one's result shares, as a view or by writing in place; or None.
NodeId viewedBy(const Graph& graph, NodeId id);
/// Whether all that the node does is to give another view of an operand, or a part of one.
bool isView(const Graph& graph, NodeId id);
/// The node that made the storage.
NodeId baseOf(const Graph& graph, NodeId id);

/// Whether `user` changes this argument in place.
bool writesTo(const Graph& graph, NodeId user, NodeId argument);
/// The nodes that write to the storage of this one, through any of its views.
std::vector<NodeId> writersOf(const Graph& graph, NodeId id);

/// If `copy` became `source` itself, the write that some node would then wrongly see; or None.
NodeId writeBetween(const Graph& graph, NodeId source, NodeId copy);

/// Whether the node is a view that only marks its base as conjugated or negated.
bool isLazilyNegated(const Graph& graph, NodeId id);

}  // namespace fxlens
