#pragma once

#include "core/ops/FlexGemm.h"

namespace fxlens {

/// The flex_gemm that has this body, or None.
NodeId flexGemmCalling(const Graph& graph, SubgraphId body);

/// A GEMM of an ordinary graph, with as much of what follows it as one kernel can compute.
struct GemmRegion {
    std::vector<NodeId> nodes;     ///< In program order; the GEMM is first.
    std::vector<NodeId> inputs;    ///< The GEMM's operands come first, each as often as it is one.
    std::vector<NodeId> outputs;   ///< What the rest of the graph needs. None of them is a view.
    std::vector<NodeId> views;     ///< Those of the outputs that stay outside, or also outside.
    NodeId before = NodeId::None;  ///< Where the fused node can stand.
    std::string end;               ///< A sentence on why it goes no further.
    bool fusable = true;           ///< Else not even the GEMM alone is, and `end` says why.

    /// How many nodes besides the GEMM compute something.
    std::size_t epilogueSize(const Graph& graph) const;
    /// What fuses, and why no more does.
    std::string summary(const Graph& graph) const;
};

GemmRegion regionAfter(const Graph& graph, NodeId gemm);

}  // namespace fxlens
