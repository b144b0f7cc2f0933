#pragma once

#include <QWidget>

#include "views/common/BackgroundJobs.h"
#include "views/common/LiveDocument.h"

class QCheckBox;
class QFormLayout;
class QLabel;
class QLineEdit;
class QPlainTextEdit;
class QProgressBar;
class QPushButton;

namespace fxlens {

class TimingBars;

/// Profiles the selected flex_gemm node through the GPU worker.
class ProfilePanel : public QWidget {
    Q_OBJECT

public:
    /// `localWorker` is used unless the user types another command.
    ProfilePanel(LiveDocument& document, Command localWorker);

    void profile();
    void cancel() { jobs_.cancel(); }
    bool isBusy() const { return jobs_.isBusy(); }

private:
    void refresh();
    void showState(const ProfileState& state);
    void startRun(NodeId node, const std::shared_ptr<ProfileState>& state);

    LiveDocument& document_;
    Command localWorker_;
    QLabel* title_;
    QPushButton* button_;
    QCheckBox* tune_;
    QFormLayout* form_;
    QLineEdit* worker_;
    QLineEdit* sizes_;
    QProgressBar* activity_;
    QLabel* status_;
    TimingBars* bars_;
    QLabel* details_;
    QPlainTextEdit* cuda_;
    BackgroundJobs jobs_;
};

}  // namespace fxlens
