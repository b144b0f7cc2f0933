#pragma once

#include "core/document/inspect/Lineage.h"
#include "core/recording/Recording.h"

namespace fxlens {

struct TimelineRow {
    enum class Kind : std::uint8_t {
        Start,
        Stage,
        Pass,       ///< Of the recorded run; `index` says which.
        OwnPass,    ///< Steps in a row that the user took with one pass.
        OwnBranch,  ///< Holds the user's passes that follow a recorded state.
        Step,
        QuietPasses,    ///< Holds passes that changed nothing.
        IdleFirings,    ///< Holds firings that changed nothing.
        Misses,         ///< `index` says how many.
        DistantMisses,  ///< Holds those at which at most half of the pattern fits.
        Miss,           ///< Holds the others of its group.
        Remark,
        OtherBranch,  ///< The first step of a branch that is not shown.
        Source,       ///< The graph that this one was derived from.
        Derived,      ///< A graph that was derived from this one.
    };

    Kind kind = Kind::Start;
    /// The state that choosing the row goes to, if any.
    StepId state = StepId::None;
    std::size_t index = 0;  ///< Among the passes, misses, remarks or links.
    Name name;              ///< Of a stage or a pass.
    std::size_t steps = 0;  ///< In and below the row, that changed the graph or were the user's.
    bool unfolded = false;  ///< At first.
    std::size_t parent = 0, position = 0;
    std::vector<std::size_t> children;

    /// Else it has only a label.
    bool hasEffect() const;
};

/// A graph's steps as a tree: the recorded run by stage and pass, then the user's own steps. The
/// rows hold no text, so that tens of thousands cost little.
class Timeline {
public:
    Timeline() = default;
    /// Of the shown graph. It must not be used once another is shown.
    explicit Timeline(const Document& document);

    /// The first is the root.
    const std::vector<TimelineRow>& rows() const { return rows_; }
    /// 0 for a state that has no row.
    std::size_t rowOf(StepId state) const;
    /// False once there are new steps or passes, or the current state is on another branch.
    bool isUpToDate() const;
    /// Whether the current state has come past the row.
    bool isReached(const TimelineRow& row) const;
    const GraphLink& linkOf(const TimelineRow& row) const { return links_.at(row.index); }
    /// Of a recorded firing or miss; else null.
    const RecordedRule* ruleOf(const TimelineRow& row) const;

    std::string labelOf(const TimelineRow& row) const;
    /// "+1 −2 ~1" for nodes added, removed and changed; "×3" for a row that holds steps.
    std::string effectOf(const TimelineRow& row) const;
    std::string detailOf(const TimelineRow& row) const;

private:
    std::size_t add(std::size_t parent, TimelineRow row);
    void addRun();
    void addMissesAndRemarks(const std::vector<std::size_t>& passRows);
    void fold(std::size_t at);
    void addOwnSteps();
    std::string stepLabel(StepId step) const;

    const Stepper* stepper_ = nullptr;
    const History* history_ = nullptr;
    std::shared_ptr<const RecordedGraph> recorded_;
    std::vector<TimelineRow> rows_{1};
    std::vector<std::size_t> rowOfState_;
    std::vector<GraphLink> links_;
    StepId branchPoint_ = StepId::Start;  ///< The last recorded state on the way to the own steps.
};

}  // namespace fxlens
