#pragma once

#include <QTimer>

#include "app/window/Workbench.h"

class QAction;
class QComboBox;

namespace fxlens {

class RuleController;

/// The choice of passes and the debugger's actions. A run, and a long search for the next firing,
/// go in slices, so that they can be stopped.
class StepControls : public QObject {
    Q_OBJECT

public:
    StepControls(Workbench& bench, RuleController& controller);

    bool isRunning() const { return slices_.isActive(); }
    /// Ends a run, or leaves a search paused.
    void stop();

private:
    void offerChoices();
    void choose(int index);
    void addCommands();
    void startRun(Name pass);
    void runSlice();
    void runEnded();
    void searchSlice();
    void rest(const QString& summary);
    void stateChanged();
    std::size_t firings() const;
    void refresh();

    Workbench& bench_;
    LiveDocument& document_;
    RuleController& controller_;
    QComboBox* choice_;
    QAction* back_ = nullptr;
    QAction* redo_ = nullptr;
    QAction* skip_ = nullptr;
    QList<QAction*> needPending_;
    QTimer slices_, search_;
    Name runningPass_;
    StepId runStart_ = StepId::Start;
};

}  // namespace fxlens
