#pragma once

#include "core/document/Stepper.h"
#include "core/gemm/protocol/GpuClient.h"
#include "core/ops/meta/Metadata.h"

namespace fxlens {

/// What tools keep in a workspace: JSON text, under a name of the tool's choice.
using ToolState = std::map<std::string, std::string>;

/// One graph of a document, with all that the user has done to it and learnt of it.
struct OpenGraph {
    /// Does what takes time, so call it off the GUI thread.
    explicit OpenGraph(Graph graph) : stepper(std::move(graph)) {}
    explicit OpenGraph(std::shared_ptr<const RecordedGraph> recorded)
        : stepper(std::move(recorded)) {}

    Stepper stepper;
    /// Shared with a run in progress, which may outlive the graph.
    std::map<NodeId, std::shared_ptr<ProfileState>> profiles;
    ToolState toolState;

    /// Of the current state. It catches up with the history when it is asked for.
    const Metadata& metadata() {
        const History& history = stepper.history();
        if (metadataState_ == StepId::None)
            metadata_ = Metadata(history.graph());
        else if (metadataState_ != history.current())
            metadata_.update(history.graph(), history.route(metadataState_, history.current()));
        metadataState_ = history.current();
        return metadata_;
    }

private:
    Metadata metadata_;
    StepId metadataState_ = StepId::None;
};

}  // namespace fxlens
