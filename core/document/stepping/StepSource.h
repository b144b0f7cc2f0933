#pragma once

#include "core/document/stepping/Breakpoint.h"
#include "core/rewrite/driver/PassRun.h"

namespace fxlens {

struct LiveCompile;
struct RecordedGraph;

/// Where a graph's next step comes from. A source serves one history, and answers for the state in
/// which `lookAhead` last found it.
class StepSource {
public:
    virtual ~StepSource() = default;

    /// Finds the step that follows the current state. A search may pause at the deadline, and the
    /// next call then goes on with it.
    virtual void lookAhead(History& history, const std::vector<Breakpoint>& breakpoints,
                           Deadline deadline) = 0;
    /// Null at the end, and while the search is paused.
    virtual const Step* pending() const = 0;
    /// Moves the history past the pending step.
    virtual void apply(History& history) = 0;
    /// Passes the pending step by, where `canSkip`.
    virtual void skip(History& /*history*/) {}
    virtual bool canSkip() const { return false; }
    /// Whether the pending step has yet to happen in a real compile, so that its edits are not
    /// known. Applying or skipping it then moves nothing here: the history grows later.
    virtual bool awaitsChoice() const { return false; }
    /// Lets that compile go on to the end of its pass, or else to a breakpoint.
    virtual void resume(bool /*toEndOfPass*/) {}

    /// Where the search for the next step has paused; null if it has not.
    virtual const PassRun* pausedSearch() const { return nullptr; }
    /// An error in a rule's own code, or a loop, which has ended the steps.
    virtual const Miss* error() const { return nullptr; }
    /// A sentence on why no step is left.
    virtual std::string_view endText() const = 0;

    /// The rules that are being tried now.
    virtual const Pipeline& pipeline() const = 0;
    /// The passes that the user has chosen to step through. Null if PyTorch chose them.
    virtual const Pipeline* chosenPasses() const { return nullptr; }
    /// Whether a match of one of those rules would be a step.
    virtual bool canFire(const Rule& rule) const = 0;
    /// For a rule that matches at a node: what is not known about its firing there. Mostly empty.
    virtual std::string doubtAbout(Name /*rule*/, NodeId /*anchor*/) const { return {}; }
    /// The stages, passes and rules at which a run may stop. One may come more than once.
    virtual std::vector<Breakpoint> places() const = 0;
    /// The anchors of the steps to come; empty if only matching `pipeline` can tell.
    virtual std::optional<std::vector<NodeId>> firingsToCome(const Graph& /*graph*/) const {
        return std::nullopt;
    }
};

/// Runs the passes here. Going back to a state takes them back too, and in a state that they have
/// not led to, they start afresh.
std::unique_ptr<StepSource> stepsOf(Pipeline pipeline);
/// Gives the step that PyTorch took next, with the rules that it was trying at that moment.
std::unique_ptr<StepSource> stepsOf(std::shared_ptr<const RecordedGraph> recorded);
/// The same for what a live compile has done so far, and then the step at which it waits.
std::unique_ptr<StepSource> stepsOf(std::shared_ptr<const RecordedGraph> soFar,
                                    std::shared_ptr<LiveCompile> compile);

}  // namespace fxlens
