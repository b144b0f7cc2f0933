#pragma once

#include <QTimer>
#include <QTreeView>

#include "core/document/services/StepChecks.h"
#include "views/common/BackgroundJobs.h"
#include "views/common/LiveDocument.h"

namespace fxlens {

class TimelineModel;

/// What a check made of a step.
struct StepMark {
    enum class Weight : std::uint8_t { None, Fine, Warning, Wrong };

    Weight weight = Weight::None;  ///< A pass shows the weightiest mark of its steps.
    QString text, tip;             ///< Plain text: a word for the column, and the reason.
};

/// The recorded run by stage and pass, and the steps that the user took, with other branches under
/// the step where they part. Choosing a row goes to the state after it.
class TimelinePanel : public QTreeView {
    Q_OBJECT

public:
    explicit TimelinePanel(LiveDocument& document);

    /// Fills the column "Check" for the shown graph. `markOf` must be quick.
    void setMarks(std::function<StepMark(StepId)> markOf);
    /// Call it when `markOf` has new answers.
    void marksChanged();

signals:
    /// The document has gone to its state.
    void stepChosen();
    /// A recorded miss was chosen. `rule` counts as `guardedRulesOf` does for the shown graph's
    /// passes.
    void attemptRequested(std::size_t rule, fxlens::NodeId anchor);
    /// An exception, a note or a rule was chosen for reading.
    void textChosen(const QString& text);
    void failed(const QString& message);

protected:
    void keyPressEvent(QKeyEvent* event) override;
    /// Chooses the row, and offers the widget's actions.
    void contextMenuEvent(QContextMenuEvent* event) override;

private:
    void showOtherGraph();
    void refresh();
    void rebuild();
    void followCurrentState();
    void choose(const QModelIndex& index, bool firmly);
    void showMiss(std::size_t index, bool firmly);
    void findStaleSteps();

    LiveDocument& document_;
    TimelineModel* model_;
    std::unordered_map<std::size_t, bool> unfolded_;  ///< By the user; by the number of the row.
    bool choosing_ = false, restoring_ = false;

    StaleStepSearch staleSearch_;
    QTimer staleDelay_;
    BackgroundJobs staleJobs_;
};

}  // namespace fxlens
