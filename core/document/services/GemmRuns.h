#pragma once

#include "core/document/profile/PyTorchTimer.h"
#include "core/gemm/fusion/Experiment.h"

/// What profiling a GEMM, sweeping it and profiling all of them ask of the GPU worker and of
/// PyTorch. Each plan puts the states that its runs will fill into the graph's `profiles`.
namespace fxlens {

struct ProfileSettings {
    Command worker;
    Command python;  ///< Empty to leave PyTorch out.
    bool tune = false;
    std::string routing;    ///< For grouped products. See core/gemm/problem/Routing.h.
    bool timeline = false;  ///< Of each region's first kernel.
};

/// The timing of one region.
struct GemmRun {
    /// One request to the worker. The times of a region's parts add up.
    struct Part {
        std::function<Graph()> graph;
        bool isLeftToLibrary = false;
    };

    std::string name;
    std::vector<Part> parts;
    bool isUsersFlexGemm = false;  ///< Else the backend that a part names is nobody's choice.
    std::function<BaselineGraphs()> baseline;  ///< Null if PyTorch is not asked.
    // These two update the open graph, so call them on the document's thread.
    std::function<void(const gpu::Event&)> record;
    std::function<void(const PyTorchTimes&)> recordPyTorch;
};

/// Times `gemm`, and with that all that are equal to it.
GemmRun planProfile(const std::shared_ptr<OpenGraph>& open,
                    const std::shared_ptr<const ModelGemms>& model, const ModelGemm& gemm);
std::vector<GemmRun> planAll(const std::shared_ptr<OpenGraph>& open,
                             const std::shared_ptr<const ModelGemms>& model);
/// The experiment is run in the place of what the graph says, and kept in `toolState`.
GemmRun planExperiment(const std::shared_ptr<OpenGraph>& open, NodeId node,
                       const Experiment& experiment);
std::vector<GemmRun> planSweep(OpenGraph& open, NodeId node, const Experiment& experiment);

/// The first kernel of a GEMM that can be timed, to edit. Throws InputError.
Experiment experimentOf(const ModelGemms& model, const ModelGemm& gemm);
/// `original` with the edits that the node's timing was taken with, if there were any.
Experiment timedExperiment(const OpenGraph& open, NodeId node, Experiment original);

}  // namespace fxlens
