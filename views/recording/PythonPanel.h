#pragma once

#include <QWidget>
#include <optional>

#include "core/document/edit/PythonPass.h"
#include "views/common/BackgroundJobs.h"
#include "views/common/LiveDocument.h"

class QCheckBox;
class QLineEdit;
class QPushButton;

namespace fxlens {

class OutputLog;
class PythonServer;

/// Runs a pass of the user's own on the shown graph, in the user's Python.
class PythonPanel : public QWidget {
    Q_OBJECT

public:
    explicit PythonPanel(LiveDocument& document);
    ~PythonPanel() override;

    void run();
    BackgroundJobs& jobs() { return jobs_; }
    bool isRunning() const { return jobs_.isBusy(); }
    OutputLog& log() { return *log_; }

private:
    bool offerRecordedPass();
    void runIfSaved();
    void offerFunctions();

    LiveDocument& document_;
    QLineEdit* file_;
    QLineEdit* function_;
    QLineEdit* interpreter_;
    QCheckBox* onSave_;
    QPushButton* run_;
    OutputLog* log_;
    PythonPass pass_;
    /// The text of the last run, unless another file or graph has been chosen since.
    std::optional<std::string> sent_;
    std::unique_ptr<PythonServer> server_;  ///< Only the jobs use it.
    BackgroundJobs jobs_, polls_;
};

}  // namespace fxlens
