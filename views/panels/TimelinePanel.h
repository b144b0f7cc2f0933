#pragma once

#include "views/common/LiveDocument.h"
#include "views/common/TreePanel.h"

namespace fxlens {

/// What a check made of a step.
struct StepMark {
    enum class Weight : std::uint8_t { None, Fine, Warning, Wrong };

    Weight weight = Weight::None;  ///< A pass shows the weightiest mark of its steps.
    QString text, tip;             ///< Plain text: a word for the column, and the reason.
};

/// The steps taken, by pass, with other branches under the step where they part. Choosing one goes
/// to the state after it.
class TimelinePanel : public TreePanel {
    Q_OBJECT

public:
    explicit TimelinePanel(LiveDocument& document);

    /// Fills the column "Check" for the shown graph. `markOf` must be quick.
    void setMarks(std::function<StepMark(StepId)> markOf);
    /// Call it when `markOf` has new answers.
    void marksChanged();

private:
    void refresh();

    LiveDocument& document_;
    std::function<StepMark(StepId)> markOf_;
};

}  // namespace fxlens
