#pragma once

#include <chrono>

#include "core/document/stepping/StepSource.h"
#include "core/rewrite/explain/AttemptLog.h"
#include "core/rewrite/explain/NearMiss.h"

namespace fxlens {

/// What a rule makes of a node.
struct Answer {
    std::size_t rule;  ///< Its place in `guardedRulesOf(pipeline)`.
    Name name;
    bool rewrites;                 ///< Else it is a bare pattern.
    std::optional<NearMiss> near;  ///< Empty if it matches.
};

/// The debugger's verbs on one graph: its history, the source of its next step, and its
/// breakpoints.
class Stepper {
public:
    /// Starts with the clean-up passes, or with the sort if the graph is out of order.
    explicit Stepper(Graph graph);
    /// Takes over its history, and replays its run if it has one.
    explicit Stepper(std::shared_ptr<const RecordedGraph> recorded);

    const History& history() const { return history_; }
    const Graph& graph() const { return history_.graph(); }
    /// For looking at a step's effect; see Rewriter.
    Rewriter rewriter() const { return history_.rewriter(); }
    /// Null unless the graph comes from a recording or a workspace.
    const std::shared_ptr<const RecordedGraph>& recorded() const { return recorded_; }
    /// The sizes that its symbols had in the recorded run, if there is one.
    Bindings hints() const;

    const StepSource& source() const { return *source_; }
    const Pipeline& pipeline() const { return source_->pipeline(); }
    const Step* pending() const { return source_->pending(); }
    const PassRun* pausedSearch() const { return source_->pausedSearch(); }
    const Miss* error() const { return source_->error(); }
    bool canReplay() const;

    /// Each starts at the current state.
    void setSource(std::unique_ptr<StepSource> source);
    void setPipeline(Pipeline pipeline) { setSource(stepsOf(std::move(pipeline))); }
    void replay();
    /// Takes a later reading of a live compile's graph, which must have no steps of the user's own.
    /// The state stays.
    void follow(std::shared_ptr<const RecordedGraph> soFar, std::shared_ptr<LiveCompile> compile);

    /// From now on, a search for the next firing pauses after this long. At first none does.
    void limitSearches(std::chrono::milliseconds limit) { searchLimit_ = limit; }
    void resumeSearch(std::chrono::milliseconds budget);

    void apply();
    /// Passes the pending firing by. That is a step too, so it can be undone.
    void skip();
    /// Applies firings for about `budget`: those of `pass`, or of all passes if that is empty.
    /// Returns whether the run should go on: more are left, and no breakpoint is hit.
    /// A run ends where a live compile waits, and one that starts there lets the compile go on.
    bool run(Name pass, std::chrono::milliseconds budget);
    /// Takes a step from outside the source.
    void commit(Step step);
    /// Takes the steps of a run that Python made from `start`. Its rules, if it has any, become the
    /// passes.
    void commitRun(StepId start, const RecordedGraph& run);
    void goTo(StepId state);

    /// The rules that match at the node, then up to `misses` that do not, closest first.
    std::vector<Answer> answersAt(NodeId node, std::size_t misses) const;
    AttemptLog attempt(const GuardedRule& guarded, NodeId anchor) const {
        return {history_, guarded, anchor};
    }

    const std::vector<Breakpoint>& breakpoints() const { return breakpoints_; }
    void set(const Breakpoint& breakpoint, bool on);
    /// Returns whether it is set now.
    bool toggle(const Breakpoint& breakpoint);
    /// The one that the pending firing hits, or null.
    const Breakpoint* breakpointHit() const;

private:
    void lookAhead();

    mutable History history_;  ///< Trying a rule edits the graph, and always puts it back.
    std::shared_ptr<const RecordedGraph> recorded_;
    std::shared_ptr<LiveCompile> live_;
    std::unique_ptr<StepSource> source_;
    std::vector<Breakpoint> breakpoints_;
    std::optional<std::chrono::milliseconds> searchLimit_;
};

}  // namespace fxlens
