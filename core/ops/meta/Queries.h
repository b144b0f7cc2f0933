#pragma once

#include "core/ops/meta/Metadata.h"

namespace fxlens {

/// What a node states, with bound symbols put in; or else what is derived.
Value shownValue(const Graph& graph, const Metadata& metadata, NodeId id);

/// The size of a tensor's elements, as if none were shared; of all tensors, for a list.
std::optional<Sym> bytesOf(const Value& value);

/// "contiguous", "channels last", "dense, permuted", "broadcast" or "strided"; empty if unknown.
std::string_view contiguityOf(const TensorMeta& tensor);

/// The nodes whose tensor is in the same storage, in program order and with the node itself.
std::vector<NodeId> aliasesOf(const Graph& graph, const Metadata& metadata, NodeId id);

/// The symbols in the graph's inputs, bound or not.
std::set<std::string> symbolsOf(const Graph& graph);

/// Whether Inductor always writes the node's result to memory. It may choose to for others.
bool isRealized(const Graph& graph, NodeId id);

}  // namespace fxlens
