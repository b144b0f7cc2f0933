#pragma once

#include <QDialog>
#include <stop_token>

#include "views/common/BackgroundJobs.h"
#include "views/recording/Fields.h"

namespace fxlens {

class OutputLog;
struct LiveCompile;
struct LiveNews;

/// Runs a command under the recorder, or to debug it, and shows what it prints. Hiding it does not
/// end the command.
class RecordDialog : public QDialog {
    Q_OBJECT

public:
    explicit RecordDialog(QWidget* parent);

    bool isRecording() const { return jobs_.isBusy(); }
    /// Whether the user has changed the last compile, and so wants to read what the command
    /// printed.
    bool wasExperiment() const { return wasExperiment_; }

    void present();
    /// These present it with the names filled in, unless a command is running.
    void offerToRecord(const std::vector<std::string>& skips);
    void offerToDebug(const std::vector<std::string>& skips,
                      const std::vector<std::string>& stopAt);
    /// Ends the command, and keeps its recording.
    void finish();
    /// The same at first, and the second time it abandons the recording.
    void stop();

signals:
    void recorded(const QString& path);
    /// The recording could not be written, so this is its only copy.
    void recordedInMemory(const std::string& text);
    void compileMoved(const std::shared_ptr<fxlens::LiveCompile>& compile,
                      const fxlens::LiveNews& news);
    void commandEnded();

protected:
    /// Asks before the parent window closes on a running command.
    bool eventFilter(QObject* watched, QEvent* event) override;

private:
    void offer(const std::vector<std::string>& skips, const std::vector<std::string>& stopAt,
               QPushButton& button);
    void start(bool debugs);
    /// Throws std::invalid_argument if no file can be made there.
    QString outputPath() const;
    void refresh();

    CommandFields fields_;
    QLineEdit* output_;
    QLineEdit* skip_;
    QLineEdit* stopAt_;
    QCheckBox* check_;
    QCheckBox* checkTracing_;
    QCheckBox* profile_;
    OutputLog* log_;
    QProgressBar* progress_;
    QPushButton* start_;
    QPushButton* debug_;
    QPushButton* stop_;
    bool wasExperiment_ = false;
    std::stop_source finish_;
    BackgroundJobs jobs_;
};

}  // namespace fxlens
