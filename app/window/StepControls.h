#pragma once

#include <QTimer>

#include "views/common/LiveDocument.h"

class QAction;
class QComboBox;
class QMenu;
class QToolBar;

namespace fxlens {

class RuleDesk;

/// The choice of passes and the debugger's actions. A run goes in slices, so that it can be
/// stopped.
class StepControls : public QObject {
    Q_OBJECT

public:
    StepControls(LiveDocument& document, RuleDesk& desk, QMenu& menu, QToolBar& toolBar);

    bool isRunning() const { return slices_.isActive(); }
    void stop();

signals:
    void running(const QString& doing);
    void stopped(const QString& summary);

private:
    void startRun(Name pass);
    std::size_t firings() const;
    void refresh();

    LiveDocument& document_;
    RuleDesk& desk_;
    std::vector<Pipeline> pipelines_;  ///< The choice after these is the editor's rules.
    QComboBox* choice_;
    QAction* back_ = nullptr;
    QAction* redo_ = nullptr;
    QList<QAction*> needPending_;
    QTimer slices_;
    Name runningPass_;
    StepId runStart_ = StepId::Start;
};

}  // namespace fxlens
