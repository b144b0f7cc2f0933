#pragma once

#include <chrono>

#include "core/passes/PassRun.h"

namespace fxlens {

/// The debugger's verbs on one graph. It always knows the next firing, and undo takes the pipeline
/// back along with the graph.
class Stepper {
public:
    /// Starts with the clean-up passes, or with the sort if the graph is out of order.
    explicit Stepper(Graph graph);

    const History& history() const { return history_; }
    const Graph& graph() const { return history_.graph(); }
    /// For looking at a step's effect; see Rewriter.
    Rewriter rewriter() { return history_.rewriter(); }

    const Pipeline& pipeline() const { return pipeline_; }
    /// Starts these passes at the current state.
    void setPipeline(Pipeline pipeline);

    /// Null when the pipeline has ended.
    const Step* pending() const { return pending_ ? &*pending_ : nullptr; }
    void apply();
    /// Passes the pending firing by. That is a step too, so it can be undone.
    void skip();
    /// Applies firings for about `budget`: those of `pass`, or of all passes if that is empty.
    /// Returns whether more are left.
    bool run(Name pass, std::chrono::milliseconds budget);
    /// Takes a step from outside the pipeline, which then starts afresh.
    void commit(Step step);
    void goTo(StepId state);

    std::vector<Verdict> verdictsAt(NodeId node);

private:
    void take(Step step);
    void findPending();

    History history_;
    Pipeline pipeline_;
    /// Where the pipeline stands in each state. In any other state it starts afresh.
    std::unordered_map<StepId, PassRun> bookmarks_;
    PassRun pastPending_{{}};
    std::optional<Step> pending_;
};

}  // namespace fxlens
