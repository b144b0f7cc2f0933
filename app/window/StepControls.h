#pragma once

#include <QTimer>

#include "views/common/LiveDocument.h"

class QAction;
class QComboBox;
class QMenu;
class QToolBar;

namespace fxlens {

class RuleController;

/// The choice of passes and the debugger's actions. A run, and a long search for the next firing,
/// go in slices, so that they can be stopped.
class StepControls : public QObject {
    Q_OBJECT

public:
    StepControls(LiveDocument& document, RuleController& controller, QMenu& menu,
                 QToolBar& toolBar);

    bool isRunning() const { return slices_.isActive(); }
    /// Ends a run, or leaves a search paused.
    void stop();

signals:
    /// A negative fraction means that the end is not known.
    void running(const QString& doing, double fraction);
    void stopped(const QString& summary);
    void editorRequested();

private:
    void offerChoices();
    void choose(int index);
    void addActions(QMenu& menu, QToolBar& toolBar);
    void startRun(Name pass);
    void runSlice();
    void searchSlice();
    void stateChanged();
    std::size_t firings() const;
    void refresh();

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
