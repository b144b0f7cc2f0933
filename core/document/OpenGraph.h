#pragma once

#include "core/document/GpuClient.h"
#include "core/document/Stepper.h"

namespace fxlens {

/// One graph of a document, with all that the user has done to it and learnt of it.
struct OpenGraph {
    /// Does what takes time, so call it off the GUI thread.
    explicit OpenGraph(Graph graph) : stepper(std::move(graph)) {}

    Stepper stepper;
    /// Shared with a run in progress, which may outlive the graph.
    std::map<NodeId, std::shared_ptr<ProfileState>> profiles;
};

}  // namespace fxlens
