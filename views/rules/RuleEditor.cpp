#include "views/rules/RuleEditor.h"

#include <QFileDialog>
#include <QJsonDocument>
#include <QJsonObject>
#include <QLabel>
#include <QSettings>
#include <QSplitter>
#include <QToolBar>
#include <QVBoxLayout>

#include "core/base/Diagnostic.h"
#include "core/base/Files.h"
#include "core/base/Strings.h"
#include "core/readers/stream/CleanText.h"
#include "core/rewrite/files/PatternFile.h"
#include "core/rewrite/passes/Passes.h"
#include "views/common/Text.h"
#include "views/common/Theme.h"
#include "views/rules/AnalysisPanels.h"
#include "views/rules/PythonEdit.h"
#include "views/rules/PythonRulesBar.h"

namespace fxlens {
namespace {

constexpr auto kDraft = "rules/draft";
constexpr auto kFilters = "Python (*.py);;All files (*)";

/// None for an empty text, or one that names a pass which this version lacks.
Pipeline passesIn(const QJsonValue& text) {
    try {
        return parsePipeline(text.toString().toStdString());
    } catch (const std::invalid_argument&) {
        return {};
    }
}

}  // namespace

RuleEditor::RuleEditor(LiveDocument& document, RuleController& controller)
    : controller_(controller),
      edit_(new PythonEdit),
      status_(new QLabel),
      pythonBar_(new PythonRulesBar(document, controller, *this)) {
    edit_->setPlaceholderText("p = CallFunction(aten.relu.default, KeywordArg('x'))");
    status_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
    status_->setTextFormat(Qt::RichText);
    status_->setIndent(8);
    auto* tools = new QToolBar;
    tools->addAction("Open…", this, &RuleEditor::askToOpen);
    tools->addAction("Save…", this, &RuleEditor::save);
    tools->addAction("Examples", this, [this] { setSource({}, toQt(embedded::exampleRules())); });
    if (const QString draft = QSettings().value(kDraft).toString(); !draft.isEmpty())
        tools->addAction("Last Draft", this, [this, draft] { setSource({}, draft); })
            ->setToolTip("What was last typed here and not saved");

    auto* top = new QHBoxLayout;
    top->addWidget(tools);
    top->addWidget(status_, 1);
    auto* halves = new QSplitter;
    halves->addWidget(edit_);
    halves->addWidget(new MatchesPanel(document, controller));
    halves->setSizes({3000, 2000});
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins({});
    layout->setSpacing(0);
    layout->addLayout(top);
    layout->addWidget(pythonBar_);
    layout->addWidget(halves, 1);
    setFocusProxy(edit_);

    connect(edit_->document(), &QTextDocument::contentsChange, this,
            [this](int, int removed, int added) {
                if (removed + added == 0) return;
                pythonBar_->unload();
                controller_.setText(edit_->toPlainText());
            });
    connect(edit_, &PythonEdit::fileDropped, this, &RuleEditor::openFile);
    connect(status_, &QLabel::linkActivated, this,
            [this] { edit_->goToLine(controller_.problem().line); });
    connect(&controller, &RuleController::changed, this, &RuleEditor::refreshStatus);
    connect(&pythonBar_->jobs(), &BackgroundJobs::busyChanged, this, &RuleEditor::refreshStatus);
    connect(&watcher_, &QFileSystemWatcher::fileChanged, this, [this] {
        // Editors save by replacing the file, so it may be missing for a moment.
        QTimer::singleShot(100, this, [this] {
            if (!edit_->document()->isModified() && QFileInfo::exists(path_)) openFile(path_);
        });
    });
    auto* draftDelay = new QTimer(this);
    draftDelay->setSingleShot(true);
    connect(edit_, &QPlainTextEdit::textChanged, draftDelay,
            [draftDelay] { draftDelay->start(500); });
    connect(draftDelay, &QTimer::timeout, this, [this] {
        if (edit_->document()->isModified() && !edit_->document()->isEmpty())
            QSettings().setValue(kDraft, edit_->toPlainText());
    });
    keepIn(document);
    refreshStatus();
}

void RuleEditor::keepIn(LiveDocument& document) {
    connect(&document, &LiveDocument::saving, this, [this, &document] {
        const QJsonObject state{{"text", edit_->toPlainText()},
                                {"in_use", controller_.isFollowing()},
                                {"before", toQt(pipelineText(controller_.passesBefore()))},
                                {"after", toQt(pipelineText(controller_.passesAfter()))}};
        document.toolState()["rules"] = QJsonDocument(state).toJson().toStdString();
    });
    connect(&document, &LiveDocument::restored, this, [this, &document] {
        const auto state =
            QJsonDocument::fromJson(QByteArray::fromStdString(document.toolState()["rules"]));
        const QString text = state["text"].toString();
        if (text.isEmpty() || static_cast<std::size_t>(text.size()) > kMaxPatternFileBytes) return;
        setSource({}, text);
        controller_.restoreUse(state["in_use"].toBool(), passesIn(state["before"]),
                               passesIn(state["after"]));
    });
}

void RuleEditor::openFile(const QString& path) {
    try {
        if (!QFileInfo(path).isFile()) throw InputError(1, "it is not a file");
        const std::string text = cleanText(readFile(path.toStdString(), kMaxPatternFileBytes));
        if (text.size() > kMaxPatternFileBytes)
            throw InputError(1, "it is too large for a pattern file");
        setSource(path, toQt(text));
    } catch (const InputError& error) {
        emit failed(toQt(error.in(path.toStdString()).text()));
    }
}

QString RuleEditor::text() const { return edit_->toPlainText(); }

void RuleEditor::askToOpen() {
    const QString path = QFileDialog::getOpenFileName(this, "Open Rules", path_, kFilters);
    if (!path.isEmpty()) openFile(path);
}

void RuleEditor::append(const QString& python) {
    const QString before = edit_->toPlainText();
    QStringList lines = python.split('\n');
    const QStringList present = before.split('\n');
    if (!before.isEmpty())
        lines.removeIf(
            [&](const QString& line) { return !line.contains('(') && present.contains(line); });
    edit_->appendPlainText((before.isEmpty() ? "" : "\n") + lines.join('\n'));
    edit_->moveCursor(QTextCursor::End);
}

void RuleEditor::save() {
    const QString path = QFileDialog::getSaveFileName(
        this, "Save Rules", path_.isEmpty() ? "rules.py" : path_, kFilters);
    if (path.isEmpty()) return;
    try {
        writeFile(path.toStdString(), edit_->toPlainText().toStdString());
        setSource(path, edit_->toPlainText());
    } catch (const std::exception& error) {
        emit failed(toQt(error.what()));
    }
}

void RuleEditor::setSource(const QString& path, const QString& text) {
    if (!watcher_.files().isEmpty()) watcher_.removePaths(watcher_.files());
    if (!path.isEmpty()) watcher_.addPath(path);
    path_ = path;
    if (text != edit_->toPlainText()) edit_->replaceText(text);
    edit_->document()->setModified(false);
}

void RuleEditor::refreshStatus() {
    if (pythonBar_->jobs().isBusy()) return status_->setText("Asking Python… (Esc stops)");
    const auto& [line, cause] = controller_.problem();
    edit_->showError(line, cause);
    status_->setToolTip(plainTip(cause));
    if (line > 0)
        return status_->setText(QString("<a href='line' style='color:%1'>Line %2</a>: %3")
                                    .arg(Theme::of(palette()).removed.name(), QString::number(line),
                                         cause.toHtmlEscaped()));
    if (controller_.isBusy()) return status_->setText("Matching… (Esc stops)");
    if (!controller_.isInUse())
        return status_->setText(
            controller_.hasRules()
                ? "The matches are those of the passes chosen in the tool bar."
                : "Type or open Inductor patterns. They are read, not executed.");
    const RuleAnalysis& analysis = controller_.analysis();
    std::size_t hits = 0;
    for (const auto& rule : analysis.rules) hits += rule.hits.size();
    status_->setText(QString("%1 · matches: %2 · near misses: %3")
                         .arg(toQt(counted(analysis.rules.size(), "rule")))
                         .arg(hits)
                         .arg(analysis.missCount));
}

}  // namespace fxlens
