#pragma once

#include <QDialog>
#include <array>
#include <stop_token>

#include "views/common/BackgroundJobs.h"
#include "views/common/LiveDocument.h"
#include "views/recording/Fields.h"

namespace fxlens {

class OutputLog;

/// Runs the user's command without the fusions and with them. Nothing runs until the user has seen
/// the command and said so.
class MeasureDialog : public QDialog {
    Q_OBJECT

public:
    MeasureDialog(LiveDocument& document, QWidget* parent);

    /// For the shown graph. `worker` is the path of fxlens-gpu on the command's machine, or empty.
    void present(std::string worker);
    bool isMeasuring() const { return jobs_.isBusy(); }
    /// Ends a command that is running.
    void reject() override;

signals:
    /// The graph now keeps the result.
    void measured();

private:
    void start();
    void refresh();

    LiveDocument& document_;
    std::weak_ptr<OpenGraph> graph_;
    std::string worker_;
    CommandFields fields_;
    OutputLog* log_;
    QProgressBar* progress_;
    QPushButton* start_;
    QPushButton* stop_;
    std::array<std::stop_source, 2> finish_;  ///< One for each run.
    std::size_t running_ = 0;
    BackgroundJobs jobs_;
};

}  // namespace fxlens
