#pragma once

#include "core/ir/Graph.h"

namespace fxlens {

/// The size that an argument stands for: an integer, a node with a symbolic value, or a symbol.
std::optional<Sym> sizeOf(const Graph& graph, const Argument& argument);

/// The same for a list or tuple.
std::optional<Sizes> sizesOf(const Graph& graph, const Argument& argument);

/// A node's stated tensor. Like the two above, this puts in the values of bound symbols.
std::optional<TensorMeta> tensorOf(const Graph& graph, NodeId id);

/// Whether viewing a tensor of `shape` as `requested` provably keeps it. One size may be -1.
bool keepsShape(const Sizes& shape, const Sizes& requested);

/// A dimension counted from the front; empty if it is out of range.
std::optional<std::size_t> wrapDimension(std::int64_t dimension, std::size_t rank);

}  // namespace fxlens
