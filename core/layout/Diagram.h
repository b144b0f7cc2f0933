#pragma once

#include "core/ir/Graph.h"
#include "core/ir/Step.h"
#include "core/layout/Drawing.h"
#include "core/meta/Metadata.h"

namespace fxlens {

/// The boxes of a subgraph, sized but not placed, with a wire for every edge. Boxes are in program
/// order, except that an input comes just before its first user. What `change` removed is
/// included, so that a step leaves the picture nearly as it was.
Drawing diagramOf(const Graph& graph, const Metadata& metadata, SubgraphId subgraph,
                  const Change& change);
Drawing diagramOf(const Graph& graph, SubgraphId subgraph, const Change& change = {});

/// A stub on `owner` that stands for its edges from or to `farEnds`.
Drawing::Box stubBox(const Drawing::Box& owner, const std::vector<const Drawing::Box*>& farEnds,
                     bool incoming);

}  // namespace fxlens
