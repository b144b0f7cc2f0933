#include "views/rules/PythonRulesBar.h"

#include <QFileInfo>
#include <QLabel>
#include <QPushButton>
#include <QSettings>
#include <QVBoxLayout>
#include <algorithm>
#include <utility>

#include "views/common/Text.h"
#include "views/recording/Fields.h"
#include "views/recording/OutputLog.h"
#include "views/rules/RuleEditor.h"

namespace fxlens {

PythonRulesBar::PythonRulesBar(LiveDocument& document, RuleController& controller,
                               RuleEditor& editor)
    : QWidget(&editor),
      document_(document),
      controller_(controller),
      editor_(editor),
      offer_(new QLabel),
      interpreter_(rememberedField("rules/interpreter", "python3; or: ssh HOST python")),
      registering_(new QLineEdit),
      button_(new QPushButton),
      log_(new OutputLog),
      jobs_([this](const QString& message) {
          log_->say("Error: " + message);
          unload();
      }) {
    if (interpreter_->text().isEmpty())
        interpreter_->setText(QSettings().value("python/interpreter").toString());
    interpreter_->setToolTip("A Python that has PyTorch, and all that the file imports");
    registering_->setPlaceholderText("optional: MyPass(my_config)");
    registering_->setToolTip(
        "Python that runs after the file, to register its rules. Without it, the file's passes "
        "and registering functions are called with default configs.");
    button_->setObjectName("rules/load");
    auto* top = new QHBoxLayout;
    top->setContentsMargins(8, 2, 4, 4);
    top->setSpacing(6);
    top->addWidget(offer_);
    for (const auto& [label, field] :
         {std::pair{"Interpreter", interpreter_}, {"Then run", registering_}}) {
        top->addSpacing(6);
        top->addWidget(new QLabel(label));
        top->addWidget(field, 1);
        connect(field, &QLineEdit::returnPressed, this, &PythonRulesBar::load);
    }
    top->addWidget(button_);
    log_->setFixedHeight(log_->fontMetrics().lineSpacing() * 3);
    log_->hide();
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins({});
    layout->setSpacing(0);
    layout->addLayout(top);
    layout->addWidget(log_);

    connect(button_, &QPushButton::clicked, this,
            [this] { jobs_.isBusy() ? jobs_.cancel() : load(); });
    connect(&jobs_, &BackgroundJobs::cancelled, this, [this] {
        log_->say("Cancelled. Python has been stopped.");
        unload();
    });
    connect(&jobs_, &BackgroundJobs::busyChanged, this, &PythonRulesBar::refresh);
    connect(&controller, &RuleController::changed, this, &PythonRulesBar::refresh);
    const auto followLater = [this] {
        if (server_) QTimer::singleShot(0, this, &PythonRulesBar::followGraph);
    };
    connect(&jobs_, &BackgroundJobs::busyChanged, this, followLater);
    document.watch(this, {Document::Event::State, Document::Event::Subgraph}, followLater);
    refresh();
}

void PythonRulesBar::offer() {
    offered_ = true;
    refresh();
    interpreter_->setFocus();
}

void PythonRulesBar::unload() {
    if (!server_) return;
    jobs_.discard();
    server_.reset();
    asked_ = {};
    if (std::exchange(loaded_, false)) controller_.forgetLoaded();
    refresh();
}

void PythonRulesBar::load() {
    unload();
    log_->clear();
    log_->show();
    said_.clear();
    const QString path = editor_.path().isEmpty() ? "rules.py" : editor_.path();
    request_ = {.file = QFileInfo(path).absoluteFilePath().toStdString(),
                .function = registering_->text().trimmed().toStdString(),
                .source = editor_.text().toStdString()};
    try {
        request_.interpreter = splitCommand(interpreter_->text().toStdString());
    } catch (const std::invalid_argument& error) {
        return log_->say("The interpreter cannot be used: " + toQt(error.what()) + ".");
    }
    if (request_.interpreter.empty()) request_.interpreter = {"python3"};
    server_ = std::make_shared<PythonServer>();
    followGraph();
}

void PythonRulesBar::followGraph() {
    // Stopping a job would end Python, and with it what is loaded.
    if (!server_ || jobs_.isBusy() || document_.isEmpty() || (loaded_ && !controller_.isInUse()))
        return;
    const Place here{document_.shownGraph(), document_.history().current(), document_.subgraph()};
    if (std::exchange(asked_, here) == here) return;
    request_.subgraph = here.subgraph;
    request_.hints = document_.stepper().hints();
    jobs_.start([this, server = server_, request = request_, listener = log_->listener(),
                 graph = std::make_shared<Graph>(document_.graph())](const Job& job) {
        job.post([this, rules = loadThroughPython(*server, request, std::move(*graph), listener,
                                                  job.stop)] { adopt(rules); });
    });
}

void PythonRulesBar::adopt(const PythonRules& rules) {
    std::vector<std::string> lines = rules.notes;
    for (const Diagnostic& problem : rules.problems) lines.push_back(problem.text());
    if (rules.passes.empty() && rules.problems.empty())
        lines.emplace_back("Running the file registered no rule. Say what does under Then run.");
    for (const std::string& line : lines)
        if (std::ranges::count(said_, line) == 0) log_->say(toQt(said_.emplace_back(line)));
    if (rules.passes.empty() && !loaded_) return unload();
    if (loaded_ && !controller_.isInUse()) {  // other passes were chosen meanwhile
        asked_ = {};
        return;
    }
    loaded_ = true;
    controller_.useLoaded(rules.passes);
}

void PythonRulesBar::refresh() {
    setVisible(offered_ || server_ || controller_.needsRunning());
    offer_->setText(loaded_ ? "Loaded rules match, but do not fire."
                            : "Run the file for its rules?");
    button_->setText(jobs_.isBusy() ? "Cancel" : loaded_ ? "Load Again" : "Load through Python");
}

}  // namespace fxlens
