#include "views/recording/PythonPanel.h"

#include <QAbstractItemView>
#include <QCheckBox>
#include <QCompleter>
#include <QElapsedTimer>
#include <QFileDialog>
#include <QLabel>
#include <QPushButton>
#include <QRegularExpression>
#include <QStringListModel>
#include <QTimer>
#include <QVBoxLayout>

#include "core/base/Diagnostic.h"
#include "core/base/Files.h"
#include "core/readers/stream/CleanText.h"
#include "core/recording/PythonServer.h"
#include "core/recording/Recording.h"
#include "core/rewrite/files/PatternFile.h"
#include "views/common/Text.h"
#include "views/recording/Fields.h"
#include "views/recording/OutputLog.h"

namespace fxlens {
namespace {

constexpr int kPollMs = 250;

/// Throws InputError.
std::string sourceIn(const QString& path) {
    if (!QFileInfo(path).isFile()) throw InputError(1, "there is no such file");
    return readFile(QFile::encodeName(path).toStdString(), kMaxPatternFileBytes);
}

}  // namespace

PythonPanel::PythonPanel(LiveDocument& document)
    : document_(document),
      file_(rememberedField("python/file", "passes.py")),
      function_(rememberedField("python/function", "my_pass")),
      interpreter_(rememberedField("python/interpreter", "python3; or: ssh HOST python")),
      onSave_(new QCheckBox("On save")),
      run_(new QPushButton("Run")),
      log_(new OutputLog),
      server_(std::make_unique<PythonServer>()),
      jobs_([this](const QString& message) { log_->say("Error: " + message); }),
      polls_([](const QString&) { /* the file is being written */ }) {
    addBrowseButton(*file_, [this] {
        return QFileDialog::getOpenFileName(this, "The file with the pass", pathIn(*file_),
                                            "Python (*.py);;All files (*)");
    });
    function_->setCompleter(new QCompleter(new QStringListModel(this), this));
    interpreter_->setToolTip("A Python that has PyTorch");
    log_->setPlaceholderText(
        "Runs a function of your file on the shown graph, with fake tensors. What it does comes "
        "back as steps. Edit the file and press Ctrl+F5 again: the new run replaces the last. "
        "With no file, Ctrl+F5 fills in your pass from the recording.");
    auto* top = new QHBoxLayout;
    top->setContentsMargins(8, 4, 4, 4);
    top->setSpacing(6);
    for (const auto& [label, field] :
         {std::pair{"File", file_}, {"Function", function_}, {"Interpreter", interpreter_}}) {
        top->addWidget(new QLabel(label));
        top->addWidget(field, field == function_ ? 2 : 3);
        connect(field, &QLineEdit::returnPressed, this, &PythonPanel::run);
    }
    onSave_->setToolTip("After a run, run again whenever the file changes");
    top->addWidget(onSave_);
    top->addWidget(run_);
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins({});
    layout->setSpacing(0);
    layout->addLayout(top);
    layout->addWidget(log_, 1);

    // Editors save by renaming, and network file systems send no events, so the file is polled.
    auto* poll = new QTimer(this);
    connect(poll, &QTimer::timeout, this, &PythonPanel::runIfSaved);
    connect(onSave_, &QCheckBox::toggled, poll,
            [poll](bool on) { on ? poll->start(kPollMs) : poll->stop(); });
    connect(file_, &QLineEdit::textChanged, this, [this] { sent_.reset(); });
    document.watch(this, {}, [this] { sent_.reset(); });
    connect(function_, &QLineEdit::textEdited, this, &PythonPanel::offerFunctions);
    connect(run_, &QPushButton::clicked, this, [this] { isRunning() ? jobs_.cancel() : run(); });
    connect(&jobs_, &BackgroundJobs::busyChanged, this,
            [this](bool busy) { run_->setText(busy ? "Cancel" : "Run"); });
    connect(&jobs_, &BackgroundJobs::cancelled, this,
            [this] { log_->say("Cancelled. Python has been stopped."); });
}

PythonPanel::~PythonPanel() = default;

void PythonPanel::run() {
    if (isRunning() || document_.isEmpty()) return;
    function_->completer()->popup()->hide();
    // A file that a recording names is never run before the user has seen its name.
    if (file_->text().trimmed().isEmpty() && offerRecordedPass()) return;
    for (QLineEdit* needed : {file_, function_})
        if (needed->text().trimmed().isEmpty()) return needed->setFocus();
    log_->clear();
    PassRequest request{.file = QFileInfo(pathIn(*file_)).absoluteFilePath().toStdString(),
                        .function = function_->text().trimmed().toStdString(),
                        .subgraph = document_.subgraph()};
    try {
        request.interpreter = splitCommand(interpreter_->text().toStdString());
        request.source = cleanText(sourceIn(pathIn(*file_)));
    } catch (const InputError& error) {
        return log_->say(toQt(error.in(request.file).text()));
    } catch (const std::invalid_argument& error) {
        return log_->say("The interpreter cannot be used: " + toQt(error.what()) + ".");
    }
    if (request.interpreter.empty()) request.interpreter = {"python3"};
    request.hints = document_.stepper().hints();
    sent_ = request.source;
    const auto graph = std::make_shared<Graph>(pass_.begin(document_, request.function));
    if (!graph->contains(request.subgraph)) request.subgraph = SubgraphId::Root;
    QElapsedTimer clock;
    clock.start();
    jobs_.start([this, request, graph, clock, listener = log_->listener()](const Job& job) {
        job.post([this, clock,
                  answer = std::make_shared<const RecordedGraph>(
                      server_->run(request, std::move(*graph), listener, job.stop))] {
            log_->say(toQt(pass_.finish(document_, answer)));
            log_->say(QString("It took %1 s.")
                          .arg(static_cast<double>(clock.elapsed()) / 1000, 0, 'f', 2));
        });
    });
}

bool PythonPanel::offerRecordedPass() {
    const auto& recorded = document_.stepper().recorded();
    const StepId current = document_.history().current();
    const RecordedPass* pass = recorded ? recorded->usersPassAround(current) : nullptr;
    if (!pass || pass->source.empty()) return false;
    file_->setText(toQt(pass->source.text()).section(':', 0, -2));
    function_->setText(toQt(pass->name.text()));
    // A launcher stays, as the recorded path may be that of its machine.
    const QString python = recorded->section ? toQt(recorded->section->interpreter) : "";
    const bool offersPython = QFileInfo(python).isFile() && !python.contains('\'') &&
                              !interpreter_->text().trimmed().contains(' ');
    if (offersPython) interpreter_->setText(python.contains(' ') ? "'" + python + "'" : python);
    if (recorded->isOfRun(current)) document_.goTo(pass->start);
    log_->clear();
    log_->say(QString("The recording names this file%1. Press Ctrl+F5 to run them.")
                  .arg(offersPython ? ", function and interpreter" : " and function"));
    return true;
}

void PythonPanel::runIfSaved() {
    if (!sent_ || isRunning() || polls_.isBusy()) return;
    polls_.start([this, path = pathIn(*file_)](const Job& job) {
        job.post([this, source = cleanText(sourceIn(path))] {
            if (onSave_->isChecked() && sent_ && !source.empty() && source != *sent_) run();
        });
    });
}

void PythonPanel::offerFunctions() {
    static const QRegularExpression named(R"(^(?|(?:def|class) (\w+)|(\w+) *= *\w*Pass))",
                                          QRegularExpression::MultilineOption);
    QStringList names;
    try {
        for (const auto& match : named.globalMatch(toQt(sourceIn(pathIn(*file_)))))
            names << match.captured(1);
    } catch (const InputError&) {
        names.clear();
    }
    auto* offered = static_cast<QStringListModel*>(function_->completer()->model());
    if (offered->stringList() != names) offered->setStringList(names);
}

}  // namespace fxlens
