#include "views/profile/MeasureDialog.h"

#include <QLineEdit>
#include <QProgressBar>
#include <QPushButton>
#include <QSettings>
#include <utility>

#include "core/document/profile/ModelRun.h"
#include "views/common/Text.h"
#include "views/recording/OutputLog.h"

namespace fxlens {
namespace {

QLineEdit* field(const char* name, const QString& placeholder) {
    auto* edit = new QLineEdit;
    edit->setObjectName(name);
    edit->setPlaceholderText(placeholder);
    return edit;
}

}  // namespace

MeasureDialog::MeasureDialog(LiveDocument& document, QWidget* parent)
    : QDialog(parent),
      document_(document),
      fields_{field("measure/command", "python train.py --steps 20"),
              field("measure/folder", "The current one"),
              field("measure/launcher", "This machine; or: ssh HOST, srun --gpus=1")},
      log_(new OutputLog),
      progress_(new QProgressBar),
      start_(new QPushButton("&Measure")),
      stop_(new QPushButton("&Stop This Run")),
      jobs_([this](const QString& message) { log_->say("Not measured: " + message + "."); }) {
    setWindowTitle("Measure in the Model");
    resize(720, 440);
    log_->setPlaceholderText(
        "The command runs twice: with Inductor alone, and with fxlens.backend in its place. It "
        "should call the compiled model ten times or more. A recording does not hold a command's "
        "folder or arguments, so check and complete them first.");
    start_->setObjectName("measure/start");
    start_->setDefault(true);
    stop_->setToolTip("End the command, and keep the times that it has given so far");

    layOutRun(*this, fields_.form(), log_, progress_, {start_, stop_});

    connect(start_, &QPushButton::clicked, this, &MeasureDialog::start);
    connect(stop_, &QPushButton::clicked, this, [this] { finish_.at(running_).request_stop(); });
    connect(&jobs_, &BackgroundJobs::busyChanged, this, &MeasureDialog::refresh);
    connect(&jobs_, &BackgroundJobs::cancelled, this, [this] { log_->say("Cancelled."); });
    refresh();
}

void MeasureDialog::present(std::string worker) {
    worker_ = std::move(worker);
    if (!isMeasuring() && graph_.lock() != document_.shownGraph()) {
        graph_ = document_.shownGraph();
        const QSettings settings;
        for (const auto& [edit, setting] : {std::pair{fields_.command, "record/command"},
                                            {fields_.folder, "record/folder"},
                                            {fields_.launcher, "record/launcher"}})
            if (edit->text().isEmpty()) edit->setText(settings.value(setting).toString());
        fields_.command->setText(
            toQt(commandToOffer(document_.shown(), fields_.command->text().toStdString())));
        log_->clear();
    }
    show();
    raise();
    activateWindow();
    fields_.command->setFocus();
}

void MeasureDialog::reject() {
    jobs_.cancel();
    QDialog::reject();
}

void MeasureDialog::start() {
    log_->clear();
    RecordRequest request;
    try {
        request = fields_.request();
    } catch (const std::invalid_argument& error) {
        return log_->say("Not measured: " + toQt(error.what()) + ".");
    }
    finish_ = {};
    jobs_.start([this, request, worker = worker_, listener = log_->listener(),
                 finish = finish_](const Job& job) {
        std::array<std::vector<MeasuredGraph>, 2> runs;
        for (std::size_t at = 0; at < runs.size(); ++at) {
            job.post([this, at] {
                running_ = at;
                log_->say(at == 0 ? "Running without the fusions." : "Running with the fusions.");
            });
            runs.at(at) = measureCommand(request, at == 1, worker, listener,
                                         finish.at(at).get_token(), job.stop);
        }
        job.post([this, run = comparedRuns(runs[0], runs[1])] {
            log_->say(toQt(run.text()));
            if (const auto graph = graph_.lock()) keepModelRun(*graph, run);
            emit measured();
        });
    });
}

void MeasureDialog::refresh() {
    fields_.setEnabled(!isMeasuring());
    start_->setEnabled(!isMeasuring());
    progress_->setVisible(isMeasuring());
    stop_->setEnabled(isMeasuring());
}

}  // namespace fxlens
