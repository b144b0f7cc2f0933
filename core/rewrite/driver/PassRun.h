#pragma once

#include <chrono>

#include "core/ir/History.h"
#include "core/rewrite/driver/FindMatches.h"

namespace fxlens {

using Deadline = std::chrono::steady_clock::time_point;

/// A pipeline, paused between two firings or on the way to the next. A copy is a bookmark: it is
/// cheap, and resumes correctly whenever the history is back at the state where it was taken.
class PassRun {
public:
    explicit PassRun(Pipeline pipeline) : pipeline_(std::move(pipeline)) {}

    /// Moves past the next firing and returns it, not yet committed. Empty at the pipeline's end,
    /// and when the deadline passes first: the next call then goes on from there.
    std::optional<Step> next(History& history, Deadline deadline = Deadline::max());
    bool hasEnded() const { return error_ || pass_ == pipeline_.size(); }
    /// What has ended the run early: an error in a rule's own code, or passes that repeat without
    /// end.
    const Miss* error() const { return error_.get(); }

    /// Null at the end.
    const Pass* pass() const { return hasEnded() ? nullptr : pipeline_[pass_].get(); }
    /// How much of the current sweep is done, from 0 to 1.
    double progress() const;

private:
    struct Walk;
    struct Round;

    bool startWalk(const Graph& graph);
    std::optional<Step> nextInWalk(History& history, Deadline deadline);
    std::optional<Step> tryRule(History& history, const GuardedRule& guarded, NodeId anchor);
    void startRound(const History& history);
    void endRound(const History& history);

    Pipeline pipeline_;
    std::size_t pass_ = 0, sweep_ = 0;
    std::shared_ptr<const Walk> walk_;  ///< Null before a sweep starts.
    std::size_t visited_ = 0;
    std::vector<NodeId> anchors_;  ///< Left of the current visit; the next is at the back.
    std::size_t rule_ = 0;
    std::shared_ptr<const Round> round_;  ///< Null unless the current passes repeat.
    std::shared_ptr<const Miss> error_;
};

/// Commits every firing. Returns how many there were. Throws InputError for an error in a rule of a
/// pattern file, and std::runtime_error for a loop.
std::size_t runPipeline(History& history, const Pipeline& pipeline);

}  // namespace fxlens
