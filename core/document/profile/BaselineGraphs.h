#pragma once

#include "core/document/profile/ModelGemms.h"

namespace fxlens {

/// What PyTorch is given to time in a kernel's place.
///
/// `whole` has the region and the work behind it, and `rest` what is left to Inductor after fusing:
/// that work, and the nodes that finish partial sums or prepare a weight. The kernels have to beat
/// the difference of the two times.
struct BaselineGraphs {
    Graph whole;
    std::optional<Graph> rest;
    /// The backend that `whole` asks for, if it is a flex_gemm of the user's.
    std::string backend;
};

/// Throws InputError.
BaselineGraphs baselineGraphsOf(const ModelGemms& model, const ModelGemm& gemm);

/// Throws InputError unless every call only computes, as a file must never get to run anything.
void requireOnlyComputes(const Graph& graph);

}  // namespace fxlens
