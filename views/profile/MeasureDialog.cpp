#include "views/profile/MeasureDialog.h"

#include <QFormLayout>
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
      command_(field("measure/command", "python train.py --steps 20")),
      folder_(field("measure/folder", "The current one")),
      launcher_(field("measure/launcher", "This machine; or: ssh HOST, srun --gpus=1")),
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
    progress_->setRange(0, 0);
    progress_->setTextVisible(false);
    start_->setObjectName("measure/start");
    start_->setDefault(true);
    stop_->setToolTip("End the command, and keep the times that it has given so far");
    auto* close = new QPushButton("Close");

    auto* form = new QFormLayout;
    form->addRow("&Command", command_);
    form->addRow("&Folder", folder_);
    form->addRow("&Launcher", launcher_);
    auto* buttons = new QHBoxLayout;
    buttons->addWidget(progress_, 1);
    buttons->addStretch();
    for (QPushButton* button : {start_, stop_, close}) buttons->addWidget(button);
    auto* layout = new QVBoxLayout(this);
    layout->addLayout(form);
    layout->addWidget(log_, 1);
    layout->addLayout(buttons);

    connect(start_, &QPushButton::clicked, this, &MeasureDialog::start);
    connect(stop_, &QPushButton::clicked, this, [this] { finish_.at(running_).request_stop(); });
    connect(close, &QPushButton::clicked, this, &QDialog::reject);
    connect(&jobs_, &BackgroundJobs::busyChanged, this, &MeasureDialog::refresh);
    connect(&jobs_, &BackgroundJobs::cancelled, this, [this] { log_->say("Cancelled."); });
    refresh();
}

void MeasureDialog::present(std::string worker) {
    worker_ = std::move(worker);
    if (!isMeasuring() && graph_.lock() != document_.shownGraph()) {
        graph_ = document_.shownGraph();
        const QSettings settings;
        for (const auto& [edit, setting] : {std::pair{command_, "record/command"},
                                            {folder_, "record/folder"},
                                            {launcher_, "record/launcher"}})
            if (edit->text().isEmpty()) edit->setText(settings.value(setting).toString());
        command_->setText(toQt(commandToOffer(document_.shown(), command_->text().toStdString())));
        log_->clear();
    }
    show();
    raise();
    activateWindow();
    command_->setFocus();
}

void MeasureDialog::reject() {
    jobs_.cancel();
    QDialog::reject();
}

void MeasureDialog::start() {
    log_->clear();
    RecordRequest request;
    try {
        request = {splitCommand(launcher_->text().toStdString()),
                   splitCommand(command_->text().toStdString()),
                   folder_->text().trimmed().toStdString()};
        if (request.command.empty()) throw std::invalid_argument("there is no command");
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
    for (QWidget* widget : QList<QWidget*>{command_, folder_, launcher_, start_})
        widget->setEnabled(!isMeasuring());
    progress_->setVisible(isMeasuring());
    stop_->setEnabled(isMeasuring());
}

}  // namespace fxlens
