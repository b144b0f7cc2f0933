#pragma once

#include <chrono>

#include "core/rewrite/driver/PassRun.h"
#include "core/rewrite/explain/AttemptLog.h"
#include "core/rewrite/explain/NearMiss.h"

namespace fxlens {

struct RecordedGraph;

/// Stops a run before a firing of a rule, or one whose match holds an operator or a node.
struct Breakpoint {
    enum class Kind : std::uint8_t { Rule, Operator, Node };

    Kind kind;
    Name name;  ///< Of the rule, the target or the node.
    NodeId node = NodeId::None;

    /// "the rule pointless_view"
    std::string text() const;
    bool operator==(const Breakpoint&) const = default;
};

/// What a rule makes of a node.
struct Answer {
    std::size_t rule;  ///< Its place in `guardedRulesOf(pipeline)`.
    Name name;
    bool rewrites;                 ///< Else it is a bare pattern.
    std::optional<NearMiss> near;  ///< Empty if it matches.
};

/// The debugger's verbs on one graph. It looks ahead for the next firing, and undo takes the
/// pipeline back along with the graph.
class Stepper {
public:
    /// Starts with the clean-up passes, or with the sort if the graph is out of order.
    explicit Stepper(Graph graph);
    /// Takes over its history, and replays its run if it has one.
    explicit Stepper(std::shared_ptr<const RecordedGraph> recorded);

    const History& history() const { return history_; }
    const Graph& graph() const { return history_.graph(); }
    /// For looking at a step's effect; see Rewriter.
    Rewriter rewriter() { return history_.rewriter(); }

    const Pipeline& pipeline() const { return pipeline_; }
    /// Starts these passes at the current state. `owner` keeps those alive that are not built in.
    void setPipeline(Pipeline pipeline, std::shared_ptr<const void> owner = {});
    const std::shared_ptr<const void>& pipelineOwner() const { return owner_; }
    /// An error in a rule's own code, or a loop, which has ended the pipeline.
    const Miss* error() const { return position().past.error(); }

    /// From now on, a search for the next firing pauses after this long. At first none does.
    void limitSearches(std::chrono::milliseconds limit) { searchLimit_ = limit; }
    /// Where the search for the next firing has paused; null if it has not.
    const PassRun* pausedSearch() const;
    void resumeSearch(std::chrono::milliseconds budget);

    /// Null when the pipeline has ended, and while the search is paused.
    /// Null unless the graph comes from a recording or a workspace.
    const std::shared_ptr<const RecordedGraph>& recorded() const { return recorded_; }
    bool canReplay() const;
    /// Until `setPipeline`, the pending step is the one that PyTorch took next, which cannot be
    /// skipped, and `pipeline` holds the rules that it was trying at this moment.
    void replay();
    bool isReplaying() const { return replaying_; }

    /// Null when the pipeline has ended.
    const Step* pending() const { return position().pending ? &*position().pending : nullptr; }
    void apply();
    /// Passes the pending firing by. That is a step too, so it can be undone.
    void skip();
    /// Applies firings for about `budget`: those of `pass`, or of all passes if that is empty.
    /// Returns whether the run should go on: more are left, and no breakpoint is hit.
    bool run(Name pass, std::chrono::milliseconds budget);
    /// Takes a step from outside the pipeline, which then starts afresh.
    void commit(Step step);
    void goTo(StepId state);

    std::vector<RuleResult> verdictsAt(NodeId node);
    /// The rules that match at the node, then up to `misses` that do not, closest first.
    std::vector<Answer> answersAt(NodeId node, std::size_t misses);
    AttemptLog attempt(const GuardedRule& guarded, NodeId anchor) {
        return {history_, guarded, anchor};
    }

    const std::vector<Breakpoint>& breakpoints() const { return breakpoints_; }
    /// Returns whether it is set now.
    bool toggle(const Breakpoint& breakpoint);
    /// The one that the pending firing hits, or null.
    const Breakpoint* breakpointHit() const;

private:
    /// Where the pipeline stands in a state.
    struct Position {
        PassRun past;  ///< Just after the pending firing, or where the search for it paused.
        /// Kept, so that coming back gives the new nodes the same ids and names.
        std::optional<Step> pending;
        bool resumed = false;  ///< Else the pipeline started afresh here.
    };

    const Position& position() const { return positions_.at(history_.current()); }
    void take(Step step);
    void findPending(PassRun run, bool resumed);
    void startAfreshIfNew();
    void findRecorded();

    History history_;
    Pipeline pipeline_;
    std::shared_ptr<const void> owner_;
    std::unordered_map<StepId, Position> positions_;
    std::vector<Breakpoint> breakpoints_;
    std::optional<std::chrono::milliseconds> searchLimit_;
    std::shared_ptr<const RecordedGraph> recorded_;
    bool replaying_ = false;
};

}  // namespace fxlens
