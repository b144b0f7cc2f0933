#pragma once

#include "core/document/services/ProfilableGemms.h"
#include "core/gemm/fusion/Experiment.h"

/// What profiling a GEMM, sweeping it and profiling all of them ask of the GPU worker. Each plan
/// puts the states that its runs will fill into the graph's `profiles`.
namespace fxlens {

struct ProfileSettings {
    Command worker;
    Bindings sizes;
    bool tune = false;
};

/// One request to the worker.
struct GemmRun {
    using Listener = std::function<void(const gpu::Event&)>;

    std::string name;
    std::function<Graph()> graph;
    Listener record;  ///< Updates the GEMM's state, so call it on the document's thread.

    /// For any thread. Returns whether further runs make sense.
    bool perform(GpuClient& client, const ProfileSettings& settings, const Listener& listener,
                 const std::stop_token& stop) const;
};

/// With an `experiment`, that is run in the place of what the graph says, and kept in `toolState`.
GemmRun planProfile(OpenGraph& open, NodeId node, const std::optional<Experiment>& experiment,
                    const Bindings& sizes);
std::vector<GemmRun> planSweep(OpenGraph& open, NodeId node, const Experiment& experiment);
/// `groups` are the `equalGemms` of `graph`, a copy of the open one.
std::vector<GemmRun> planAll(OpenGraph& open, const std::shared_ptr<const Graph>& graph,
                             const std::vector<std::vector<NodeId>>& groups, const Bindings& sizes);

/// `original` with the edits that the node's timing was taken with, if there were any.
Experiment timedExperiment(const OpenGraph& open, NodeId node, Experiment original);

}  // namespace fxlens
