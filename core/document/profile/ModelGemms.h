#pragma once

#include <unordered_map>

#include "core/gemm/fusion/FusionPlan.h"

namespace fxlens {

/// What the kernels of a `--profile` recording took for one region.
struct RecordedTime {
    double microseconds = 0;
    std::vector<std::string> kernels;  ///< Those that count. None counts for another region too.
    /// Else it shares a kernel. One that would stay after fusing is left out, and one that has the
    /// work of several regions counts for the last.
    bool isWhole = true;
};

/// A product of a model, with what the profiler needs besides its plan.
struct ModelGemm : PlannedGemm {
    /// The products of `ModelGemms::fused` that it leaves to the library.
    std::vector<NodeId> plainProducts;
    /// The first of `ModelGemms::gemms` whose times hold for this one too.
    std::size_t firstEqual = 0;
    /// As the graph stands, nothing but the product is computed.
    bool isBare = false;
    /// It is fused for the sake of another region, so it counts even if it loses.
    bool isTied = false;
    std::optional<RecordedTime> recorded;

    bool isFused() const { return !kernels.empty(); }
    bool canBeTimed() const { return isFused() || !plainProducts.empty(); }
};

/// Every product of one state of a graph. It never changes, so threads can share it.
struct ModelGemms {
    Graph graph;  ///< With the sizes bound.
    Graph fused;
    std::vector<ModelGemm> gemms;
    /// For each node of a region or of a flex_gemm's body, its place in `gemms`.
    std::unordered_map<NodeId, std::size_t> owners;
    /// If the recorded times hold for this state and these sizes: their device, and their sum.
    std::string recordedOn;
    double recordedMicroseconds = 0;

    /// The one whose kernel computes the node, or null.
    const ModelGemm* ownerOf(NodeId node) const;
    double shareOf(const RecordedTime& time) const {
        return recordedMicroseconds > 0 ? time.microseconds / recordedMicroseconds : 0;
    }
};

struct RecordedGraph;

/// `recorded` may be null. Throws Cancelled, and InputError for a graph that cannot run.
ModelGemms modelGemmsOf(Graph graph, StepId state, const RecordedGraph* recorded,
                        const Bindings& sizes, const Progress& progress = {});

/// "It takes in 3 nodes, and saves 512 MiB." The bytes are counted from the shapes.
std::string regionText(const ModelGemm& gemm);

/// The region's kernels as calls of PyTorch's flex_gemm. Throws InputError and
/// std::invalid_argument.
std::string pyTorchTextOf(const ModelGemms& model, const ModelGemm& gemm);

}  // namespace fxlens
