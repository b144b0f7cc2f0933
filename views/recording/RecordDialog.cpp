#include "views/recording/RecordDialog.h"

#include <QDateTime>
#include <QFileDialog>
#include <QFormLayout>
#include <QMessageBox>
#include <QProgressBar>
#include <QPushButton>
#include <optional>

#include "core/base/Progress.h"
#include "core/document/stepping/LiveCompile.h"
#include "views/common/Text.h"
#include "views/recording/OutputLog.h"

namespace fxlens {
namespace {

/// So that `splitCommand` gives them back.
QString asWords(const std::vector<std::string>& names) {
    QStringList words;
    for (const std::string& name : names) {
        QString word = toQt(name);
        const bool isPlain = name.find_first_of(" \t'\"\\") == std::string::npos;
        words << (isPlain ? word : '"' + word.replace('\\', R"(\\)").replace('"', R"(\")") + '"');
    }
    return words.join(' ');
}

}  // namespace

RecordDialog::RecordDialog(QWidget* parent)
    : QDialog(parent),
      fields_{rememberedField("record/command", "python train.py --steps 1"),
              rememberedField("record/folder", "The current one"),
              rememberedField("record/launcher",
                              "This machine; or: ssh HOST, srun --gpus=1, docker exec -i NAME")},
      output_(new QLineEdit),
      skip_(new QLineEdit),
      stopAt_(new QLineEdit),
      check_(rememberedBox("record/check", "Chec&k each stage on the run's own tensors", true)),
      checkTracing_(rememberedBox("record/checkTracing",
                                  "Check &Dynamo's tracing too, which calls your function again",
                                  false)),
      profile_(rememberedBox("record/profile", "&Time the kernels", false)),
      log_(new OutputLog),
      progress_(new QProgressBar),
      start_(new QPushButton("&Record")),
      debug_(new QPushButton("Debu&g")),
      stop_(new QPushButton),
      jobs_([this](const QString& message) {
          show();
          log_->say("Error: " + message);
      }) {
    parent->installEventFilter(this);
    setWindowTitle("Record or Debug");
    resize(760, 540);
    output_->setObjectName("record/output");
    output_->setPlaceholderText("A new file in the folder, named after the time");
    skip_->setObjectName("record/skip");
    skip_->setPlaceholderText("Nothing; or rules and passes: my_rule other_rule:3");
    stopAt_->setObjectName("record/stopAt");
    stopAt_->setPlaceholderText(
        "The first pass; or rules, passes, operators and stages: my_rule aten.mm post_grad");
    addBrowseButton(*fields_.folder, [this] {
        return QFileDialog::getExistingDirectory(this, "Run in", pathIn(*fields_.folder));
    });
    addBrowseButton(*output_, [this] {
        return QFileDialog::getSaveFileName(this, "Save the recording as", pathIn(*fields_.folder),
                                            "Recordings (*.fxlens)");
    });
    log_->setPlaceholderText(
        "The script needs no change, and its Python needs nothing but PyTorch. The recording opens "
        "when the command ends; stop a long one once it has compiled.");
    start_->setDefault(true);
    stop_->setObjectName("record/stop");

    QFormLayout* form = fields_.form();
    form->addRow("Save &as", output_);
    form->addRow("Leave &out", skip_);
    form->addRow("De&bug stops at", stopAt_);
    for (QCheckBox* box : {check_, checkTracing_, profile_}) form->addRow(QString(), box);
    layOutRun(*this, form, log_, progress_, {start_, debug_, stop_});

    connect(start_, &QPushButton::clicked, this, [this] { start(false); });
    connect(debug_, &QPushButton::clicked, this, [this] { start(true); });
    connect(check_, &QCheckBox::toggled, this, &RecordDialog::refresh);
    connect(stop_, &QPushButton::clicked, this, &RecordDialog::stop);
    connect(&jobs_, &BackgroundJobs::busyChanged, this, [this](bool busy) {
        refresh();
        if (busy) return;
        emit commandEnded();
        if (wasExperiment_) show();
    });
    connect(&jobs_, &BackgroundJobs::cancelled, this, [this] { log_->say("Cancelled."); });
    refresh();
}

bool RecordDialog::eventFilter(QObject* watched, QEvent* event) {
    if (watched != parent() || event->type() != QEvent::Close || !isRecording())
        return QDialog::eventFilter(watched, event);
    if (QMessageBox::warning(
            parentWidget(), "Recording",
            "A command is being recorded. Closing ends it and loses the recording.",
            QMessageBox::Close | QMessageBox::Cancel, QMessageBox::Cancel) == QMessageBox::Close)
        return false;
    event->ignore();
    show();
    return true;
}

void RecordDialog::present() {
    show();
    raise();
    activateWindow();
}

void RecordDialog::offerToRecord(const std::vector<std::string>& skips) {
    offer(skips, {}, *start_);
}

void RecordDialog::offerToDebug(const std::vector<std::string>& skips,
                                const std::vector<std::string>& stopAt) {
    offer(skips, stopAt, *debug_);
}

void RecordDialog::offer(const std::vector<std::string>& skips,
                         const std::vector<std::string>& stopAt, QPushButton& button) {
    present();
    if (isRecording()) return;
    skip_->setText(asWords(skips));
    if (!stopAt.empty()) stopAt_->setText(asWords(stopAt));
    // The recording that the names come from must not be replaced.
    if (!skips.empty() || !stopAt.empty()) output_->clear();
    fields_.command->setFocus();
    button.setDefault(true);
}

void RecordDialog::start(bool debugs) {
    log_->clear();
    RecordRequest request;
    std::shared_ptr<LiveCompile> compile;
    QString path;
    std::optional<OutputFile> output;
    try {
        request = fields_.request();
        request.options.check = check_->isChecked();
        request.options.checkTracing = check_->isChecked() && checkTracing_->isChecked();
        request.options.profile = profile_->isChecked();
        request.options.skip = splitCommand(skip_->text().toStdString());
        path = outputPath();
        output = outputFor(request, QFile::encodeName(path).toStdString());
        if (debugs)
            compile = std::make_shared<LiveCompile>(QFile::encodeName(path).toStdString(),
                                                    splitCommand(stopAt_->text().toStdString()));
    } catch (const std::invalid_argument& error) {
        return log_->say("Cannot record: " + toQt(error.what()) + ".");
    }
    finish_ = {};
    wasExperiment_ = debugs || !request.options.skip.empty();
    jobs_.start([this, request, path, compile, file = *output, listener = log_->listener(),
                 finish = finish_.get_token()](const Job& job) {
        const auto tell = [&](LiveNews moved) {
            job.post(
                [this, compile, news = std::move(moved)] { emit compileMoved(compile, news); });
        };
        const std::string text = compile
                                     ? compile->link.run(request, listener, tell, finish, job.stop)
                                     : recordRun(request, listener, finish, job.stop);
        try {
            writeRecording(file, text);
        } catch (const std::exception&) {
            if (isWorthKeeping(text)) job.post([this, text] { emit recordedInMemory(text); });
            throw;
        }
        job.post([this, path] {
            log_->say("Wrote " + path);
            emit recorded(path);
        });
    });
}

void RecordDialog::finish() {
    finish_.request_stop();
    refresh();
}

void RecordDialog::stop() {
    if (!finish_.request_stop()) jobs_.cancel();
    refresh();
}

QString RecordDialog::outputPath() const {
    const bool here = fields_.launcher->text().trimmed().isEmpty();
    const QString name =
        pathIn(*output_).isEmpty()
            ? QDateTime::currentDateTime().toString("'run-'yyyyMMdd-HHmmss'.fxlens'")
            : pathIn(*output_);
    const QFileInfo file(QDir(here ? pathIn(*fields_.folder) : QString()), name);
    if (file.isDir() || !QFileInfo(file.absolutePath()).isWritable())
        throw std::invalid_argument(file.absoluteFilePath().toStdString() + " cannot be written");
    return QDir::cleanPath(file.absoluteFilePath());
}

void RecordDialog::refresh() {
    const bool busy = isRecording(), stopping = busy && finish_.stop_requested();
    fields_.setEnabled(!busy);
    for (QWidget* field :
         QList<QWidget*>{output_, skip_, stopAt_, check_, profile_, start_, debug_})
        field->setEnabled(!busy);
    checkTracing_->setEnabled(!busy && check_->isChecked());
    progress_->setVisible(busy);
    stop_->setEnabled(busy);
    stop_->setText(stopping ? "&Abandon" : "&Stop");
    stop_->setToolTip(stopping ? "Stop waiting, and lose the recording"
                               : "End the command, and open what has been recorded");
}

}  // namespace fxlens
