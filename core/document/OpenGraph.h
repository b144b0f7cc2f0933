#pragma once

#include "core/document/stepping/Stepper.h"
#include "core/gemm/protocol/GpuClient.h"
#include "core/ops/meta/Metadata.h"

namespace fxlens {

class VerdictCache;
struct RunFindings;

/// What tools keep in a workspace: JSON text, under a name of the tool's choice.
using ToolState = std::map<std::string, std::string>;

/// The metadata of a history's current state. It catches up when it is asked for.
class MetadataCache {
public:
    const Metadata& of(const History& history) {
        if (state_ == StepId::None)
            metadata_ = Metadata(history.graph());
        else if (state_ != history.current())
            metadata_.update(history.graph(), history.route(state_, history.current()));
        state_ = history.current();
        return metadata_;
    }

private:
    Metadata metadata_;
    StepId state_ = StepId::None;
};

/// One graph of a document, with all that the user has done to it and learnt of it.
struct OpenGraph {
    explicit OpenGraph(Stepper start) : stepper_(std::move(start)) {}

    /// Only the Document moves it, so that every move is announced.
    const Stepper& stepper() const { return stepper_; }
    const History& history() const { return stepper_.history(); }
    const Metadata& metadata() const { return metadata_.of(history()); }

    /// Shared with a run in progress, which may outlive the graph.
    std::map<NodeId, std::shared_ptr<ProfileState>> profiles;
    std::shared_ptr<VerdictCache> verdicts;  ///< See `verdictsOf`.
    /// What is known of its real run. Null unless it is recorded, or its file has generated code.
    std::shared_ptr<const RunFindings> run;
    ToolState toolState;

private:
    friend class Document;

    Stepper stepper_;
    mutable MetadataCache metadata_;
};

}  // namespace fxlens
