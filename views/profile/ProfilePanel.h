#pragma once

#include <QWidget>

#include "views/common/LiveDocument.h"
#include "views/profile/ProfileRunner.h"

class QCheckBox;
class QFormLayout;
class QLabel;
class QLineEdit;
class QPlainTextEdit;
class QProgressBar;
class QPushButton;
class QTabWidget;

namespace fxlens {

class ExperimentPage;
class LogPlot;
class RankingTable;
class TimesPage;

/// Profiles the selected GEMM, with its epilogue, through the GPU worker.
class ProfilePanel : public QWidget {
    Q_OBJECT

public:
    /// `localWorker` is used unless the user types another command.
    ProfilePanel(LiveDocument& document, Command localWorker);

    void profile();
    void sweep();
    void profileAll();
    void cancel() { runner_.cancel(); }
    bool isBusy() const { return runner_.isBusy(); }

    /// What is known of the selected GEMM.
    ProfileState state() const;

signals:
    /// A run has said something new.
    void heard();
    void rankingStarted();
    void failed(const QString& message);

protected:
    void showEvent(QShowEvent* event) override;

private:
    void createPages();
    /// Calls `start` unless a run is under way or the fields are wrong.
    void launch(const std::function<void(const ProfileSettings&)>& start);
    Bindings sizes() const;
    void followTarget();
    void showState();

    LiveDocument& document_;
    Command localWorker_;
    NodeId target_ = NodeId::None;
    QString note_;  ///< What fuses into the target, or why nothing can.
    QLabel* title_;
    QPushButton* button_;
    QCheckBox* tune_;
    QFormLayout* form_;
    QLineEdit* worker_;
    QLineEdit* sizes_;
    QProgressBar* activity_;
    QLabel* status_;
    QTabWidget* pages_;
    TimesPage* times_;
    ExperimentPage* experiment_;
    LogPlot* sweep_;
    RankingTable* ranking_;
    QPlainTextEdit* cuda_;
    QList<QPushButton*> starters_;
    ProfileRunner runner_;
};

}  // namespace fxlens
