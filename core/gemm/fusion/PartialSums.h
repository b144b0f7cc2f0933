#pragma once

#include "core/gemm/fusion/GraphEdits.h"

namespace fxlens {

/// A sum or mean over whole rows or columns, which no tile holds. A kernel stores a float32 value
/// for each few elements, and ordinary nodes finish those.
struct PartialSum {
    enum class Along : std::uint8_t { M, N };

    /// Empty unless `id` is such a reduction of a tensor with the rows of `gemm`.
    static std::optional<PartialSum> of(const Graph& graph, NodeId gemm, NodeId id);

    /// How many elements each stored value takes in.
    std::int64_t group() const;
    /// Adds the kernel's share to its body.
    NodeId start(CallInserter& body, NodeId operand) const;
    /// Adds the rest, which gives the value of the original node.
    NodeId finish(CallInserter& outside, NodeId partial) const;

    Along along;
    bool isMean;
    std::int64_t columns;
    TensorMeta result;
};

/// Which way a reduction runs: over all of a tensor's leading dimensions, or over its last alone.
std::optional<PartialSum::Along> directionOf(const Graph& graph, NodeId reduction);

}  // namespace fxlens
