#pragma once

#include <QWidget>

#include "views/common/LiveDocument.h"
#include "views/profile/LiveGemms.h"
#include "views/profile/ProfileRunner.h"

class QCheckBox;
class QComboBox;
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
class MeasureDialog;
class ModelPage;
class TimesPage;

/// Profiles the selected GEMM, with its epilogue, through the GPU worker and the user's PyTorch.
class ProfilePanel : public QWidget {
    Q_OBJECT

public:
    /// `localWorker` is used unless the user types another command.
    ProfilePanel(LiveDocument& document, Command localWorker);

    // These four wait for the graph's regions, if they are not known yet.
    void profile();
    void sweep();
    void profileAll();
    void copyAsPyTorch();

    void measureInModel();
    void cancel();
    bool isBusy() const { return awaiting_ || runner_.isBusy(); }

    /// What is known of the selected GEMM.
    ProfileState state() const;

signals:
    /// A run has said something new.
    void heard();
    /// The nodes of the selected GEMM's region; none while the panel is hidden.
    void regionChanged(const std::vector<NodeId>& nodes);
    /// Profile All has its first saving.
    void rankingStarted();
    void announced(const QString& text);
    void failed(const QString& message);

protected:
    void showEvent(QShowEvent* event) override;
    void hideEvent(QHideEvent* event) override;

private:
    using Model = std::shared_ptr<const ModelGemms>;

    void createPages();
    void profileTarget(bool withTimeline);
    /// Calls `act` once the regions are known, unless a run is under way or the fields are wrong.
    void withRegions(std::function<void(const Model&)> act);
    /// Throws std::invalid_argument.
    ProfileSettings settings() const;
    /// Null until the regions are known.
    const ModelGemm* target() const;
    void followGraph();
    void followTarget();
    void followRun();
    void showState();

    LiveDocument& document_;
    Command localWorker_;
    LiveGemms gemms_;
    std::function<void(const Model&)> awaiting_;
    bool isRanking_ = false;  ///< All are being profiled, and none has a saving yet.
    QString note_;            ///< What fuses into the target, or why nothing can.
    QString refusal_;         ///< What is wrong with the fields.
    QLabel* noGpu_;
    QLabel* title_;
    QPushButton* button_;
    QCheckBox* tune_;
    QCheckBox* compare_;
    QFormLayout* form_;
    QLineEdit* worker_;
    QLineEdit* python_;
    QLineEdit* sizes_;
    QComboBox* routing_;
    QProgressBar* activity_;
    QLabel* status_;
    QTabWidget* pages_;
    TimesPage* times_;
    ExperimentPage* experiment_;
    QPushButton* sweepButton_;
    LogPlot* sweep_;
    ModelPage* model_;
    QPlainTextEdit* cuda_;
    MeasureDialog* measure_;
    ProfileRunner runner_;
};

}  // namespace fxlens
