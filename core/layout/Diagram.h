#pragma once

#include "core/ir/Step.h"
#include "core/layout/Drawing.h"
#include "core/layout/Grouping.h"
#include "core/layout/View.h"
#include "core/ops/meta/Metadata.h"

namespace fxlens {

/// The step that led to a graph, as far as a drawing shows it.
struct LastStep {
    Change change;
    /// The edits that make the changed nodes what they were.
    Edits restoring;

    LastStep() = default;
    explicit LastStep(const Step& step);
};

/// The boxes that a view shows, sized but not placed, and the edges between them.
struct Diagram {
    struct Edge {
        std::uint32_t from = kNoBox, to = kNoBox;  ///< kNoBox for an end that is filtered out.
        NodeId source = NodeId::None, user = NodeId::None;
        bool removed = false, added = false;
    };

    Drawing drawing;
    std::vector<Edge> edges;
    /// For each box, what it is from one drawing to the next.
    std::vector<std::uint64_t> identities;
    /// For each box, the phase around it, or kNoBox.
    std::vector<std::uint32_t> phases;
};

/// Program order, with each node that `change` removed where it stood.
std::vector<NodeId> programWithGhosts(const Graph& graph, SubgraphId subgraph,
                                      const Change& change);

/// `grouping` must have adopted `program`.
Diagram diagramOf(const Graph& graph, const Metadata& metadata, const std::vector<NodeId>& program,
                  const Grouping& grouping, const View& view, const LastStep& last);

}  // namespace fxlens
