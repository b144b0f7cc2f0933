#pragma once

#include "core/gemm/fusion/Surroundings.h"
#include "core/ops/FlexGemm.h"

namespace fxlens {

/// The flex_gemm that has this body, or None.
NodeId flexGemmCalling(const Graph& graph, SubgraphId body);

/// A GEMM of an ordinary graph, with the nodes that it pays for its kernel to compute.
struct GemmRegion {
    std::vector<NodeId> nodes;     ///< The GEMM, and then the others in program order.
    std::vector<NodeId> inputs;    ///< The GEMM's operands come first, each as often as it is one.
    std::vector<NodeId> outputs;   ///< What the rest of the graph needs. None of them is a view.
    NodeId before = NodeId::None;  ///< Where the fused node can stand.
    std::vector<NodeId> hoisted;   ///< These must then move ahead of it, in this order.
    std::vector<NodeId> views;     ///< And these views of its outputs behind it.
    Traffic unfused, fused;
    std::string end;      ///< A sentence on why it goes no further.
    bool fusable = true;  ///< Else not even the GEMM alone is, and `end` says why.

    Traffic saved() const { return unfused - fused; }
    /// How many nodes besides the GEMM compute something.
    std::size_t epilogueSize(const Graph& graph) const;
    /// What fuses, and why no more does.
    std::string summary(const Graph& graph) const;
};

/// The region that moves the fewest bytes. It is the GEMM alone if nothing is gained.
GemmRegion regionAfter(const Graph& graph, NodeId gemm);

}  // namespace fxlens
