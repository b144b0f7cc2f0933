#pragma once

#include "core/gemm/fusion/FusionPlan.h"

/// The parts of a graph that PyTorch is given to time, to see what a fusion gains.
namespace fxlens {

/// Inductor runs a region's nodes in one kernel with the pointwise work behind them, and that work
/// stays after fusing. So both sides of a comparison have it.
struct AffectedNodes {
    std::set<NodeId> before;  ///< The region, and that work.
    std::set<NodeId> after;   ///< Of the fused graph: what the steps made, and that work.
};

/// `fused` is the graph of the plan that has `gemm`.
AffectedNodes affectedNodes(const Graph& given, const Graph& fused, const PlannedGemm& gemm);

struct GraphSlice {
    std::vector<NodeId> nodes;    ///< In program order. All else that they read is an input.
    std::vector<NodeId> results;  ///< What follows from its members and is needed elsewhere.
};

/// These nodes, with those of their operands that Inductor would compute in their kernel.
GraphSlice sliceOf(const Graph& graph, const std::set<NodeId>& members);

}  // namespace fxlens
