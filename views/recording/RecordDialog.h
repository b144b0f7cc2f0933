#pragma once

#include <QDialog>
#include <stop_token>

#include "views/common/BackgroundJobs.h"

class QCheckBox;
class QLineEdit;
class QProgressBar;

namespace fxlens {

class OutputLog;

/// Runs a command under the recorder and shows what it prints. Hiding it does not end the command.
class RecordDialog : public QDialog {
    Q_OBJECT

public:
    explicit RecordDialog(QWidget* parent);

    bool isRecording() const { return jobs_.isBusy(); }

signals:
    void recorded(const QString& path);
    /// The recording could not be written, so this is its only copy.
    void recordedInMemory(const std::string& text);

protected:
    /// Asks before the parent window closes on a running command.
    bool eventFilter(QObject* watched, QEvent* event) override;

private:
    void start();
    void stop();
    /// Throws std::invalid_argument if no file can be made there.
    QString outputPath() const;
    void refresh();

    QLineEdit* command_;
    QLineEdit* folder_;
    QLineEdit* launcher_;
    QLineEdit* output_;
    QCheckBox* check_;
    QCheckBox* checkTracing_;
    QCheckBox* profile_;
    OutputLog* log_;
    QProgressBar* progress_;
    QPushButton* start_;
    QPushButton* stop_;
    std::stop_source finish_;
    BackgroundJobs jobs_;
};

}  // namespace fxlens
