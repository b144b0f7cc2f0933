#pragma once

#include "core/document/profile/ModelGemms.h"

namespace fxlens {

/// What PyTorch is given to time in a kernel's place.
///
/// Inductor runs a region's nodes in one kernel with the pointwise work behind them, and that work
/// stays after fusing. So the region's time is that of `whole`, less that of `rest`.
struct BaselineGraphs {
    Graph whole;
    std::optional<Graph> rest;
    /// The backend that `whole` asks for, if it is a flex_gemm of the user's.
    std::string backend;
};

/// Made of the graph's own nodes, as they are before any fusion. Throws InputError.
BaselineGraphs baselineGraphsOf(const ModelGemms& model, const ModelGemm& gemm);

/// Throws InputError unless every call only computes, as a file must never get to run anything.
void requireOnlyComputes(const Graph& graph);

}  // namespace fxlens
