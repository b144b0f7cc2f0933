#pragma once

#include "core/ir/Graph.h"

namespace fxlens {

using Extents = std::vector<std::int64_t>;

/// A tensor of known sizes, as a window on the memory of a node that is not itself a view.
struct StridedView {
    NodeId root = NodeId::None;
    DType dtype = DType::Float32;
    Extents shape, stride;
    std::int64_t offset = 0;

    std::int64_t elements() const;
    /// How many elements of the root's memory it reaches into, counted from the root's start.
    std::int64_t span() const;
    bool operator==(const StridedView&) const = default;
};

/// The stated shape of a node. Throws InputError if it is missing or has an unbound symbol.
Extents concreteShape(const Graph& graph, NodeId id);

/// The whole of a node's own memory; row-major if the file states no strides.
StridedView wholeOf(const Graph& graph, NodeId id);

/// The tensor that a view node is taken of, also if it is a part of a split; or else None.
NodeId viewedTensor(const Graph& graph, NodeId id);

/// Follows a node back through the views that `throughView` knows.
StridedView resolveView(const Graph& graph, NodeId id);

/// What the view node `id` makes of `base`. Empty if it is no view that we know, or needs a copy.
std::optional<StridedView> throughView(const Graph& graph, NodeId id, StridedView base);

StridedView rowMajor(Extents shape);
/// Dimension i of the result is dimension `order[i]` of the view.
StridedView permuted(const StridedView& view, const std::vector<std::size_t>& order);
/// These two are empty where no strides can give the shape.
std::optional<StridedView> reshaped(const StridedView& base, const Extents& shape);
std::optional<StridedView> broadcastTo(StridedView view, const Extents& shape);

}  // namespace fxlens
