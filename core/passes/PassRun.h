#pragma once

#include "core/ir/History.h"
#include "core/passes/Survey.h"

namespace fxlens {

/// A pipeline, paused between two firings. A copy is a bookmark: it is cheap, and resumes
/// correctly whenever the history is back at the state where it was taken.
class PassRun {
public:
    explicit PassRun(Pipeline pipeline) : pipeline_(std::move(pipeline)) {}

    /// Moves past the next firing and returns it, not yet committed. Empty at the pipeline's end.
    std::optional<Step> next(History& history);
    /// An error in a rule's own code, which ends the run.
    const Miss* error() const { return error_.get(); }

private:
    std::optional<Step> tryRule(History& history, const Pass& pass, const Trial& trial,
                                NodeId anchor);
    void startSweep(const Graph& graph, const Sweep& sweep);
    std::optional<Step> nextInSweep(History& history, const Pass& pass, const Sweep& sweep);

    Pipeline pipeline_;
    std::size_t pass_ = 0, sweep_ = 0;
    std::shared_ptr<const std::vector<NodeId>> visits_;  ///< Null before a sweep starts.
    std::size_t visited_ = 0;
    std::vector<NodeId> anchors_;  ///< Left of the current visit; the next is at the back.
    std::size_t rule_ = 0;
    std::shared_ptr<const Miss> error_;
};

/// Commits every firing. Returns how many there were. Throws InputError for an error in a rule of a
/// pattern file.
std::size_t runPipeline(History& history, const Pipeline& pipeline);

/// Tries each rule of the pipeline that is about the node's operator. Changes nothing.
std::vector<Verdict> verdictsAt(History& history, const Pipeline& pipeline, NodeId node);

}  // namespace fxlens
