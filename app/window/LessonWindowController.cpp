#include "app/window/LessonWindowController.h"

#include <QDesktopServices>
#include <QDockWidget>
#include <QScopedValueRollback>

#include <algorithm>
#include <utility>

#include "views/canvas/GraphCanvas.h"
#include "views/common/Text.h"
#include "views/rules/PythonEdit.h"
#include "views/rules/RuleEditor.h"

namespace fxlens {
namespace {

using learn::Link;

/// The editor opens at the line that has this.
constexpr auto kPlaceToEdit = "# Your turn";

}  // namespace

LessonWindowController::LessonWindowController(Workbench& bench, LessonController& controller,
                                               RuleController& rules, RuleEditor& editor,
                                               QObject* parent)
    : QObject(parent), bench_(bench), controller_(controller), rules_(rules), editor_(editor) {
    connect(&controller, &LessonController::pageOpened, this, [this](bool afresh) {
        openPage(afresh);
        emit pageShown();
    });
    bench.document().watch(this, {}, [this] {
        if (!changing_ && own_ && !isShown()) returnEditor();
    });
    bench.document().afterShowing(this, [this] {
        if (!own_ && isShown()) lendEditor();
    });
    connect(&editor_.edit(), &QPlainTextEdit::textChanged, this,
            &LessonWindowController::rulesEdited);
    bench.installEventFilter(this);
    poll_.setInterval(20);
    connect(&poll_, &QTimer::timeout, this, [this] {
        if (rules_.isBusy()) return;
        poll_.stop();
        if (const auto link = std::exchange(waiting_, {}); link && isShown()) act(*link);
    });
}

// The student's work is in the settings, so the steps in a lesson's graph are not worth a question.
bool LessonWindowController::eventFilter(QObject* /*watched*/, QEvent* event) {
    if (event->type() == QEvent::Close) closeGraph(openGraph());
    return false;
}

void LessonWindowController::rulesEdited() {
    if (!own_ || changing_) return;
    // They are kept with the lesson, and so must not replace the user's own last draft.
    editor_.edit().document()->setModified(false);
    const QString text = editor_.edit().toPlainText();
    if (text == controller_.rules()) return;
    controller_.setRules(text);
    // The matches that are shown should be those that Check will find.
    if (bench_.document().history().canUndo()) bench_.document().goTo(StepId::Start);
}

void LessonWindowController::closeGraph(const std::shared_ptr<OpenGraph>& graph) {
    if (!graph) return;
    bench_.document().show(graph);
    bench_.document().closeShownFile();
}

std::shared_ptr<OpenGraph> LessonWindowController::openGraph() const {
    return bench_.document().isOpen(graph_.lock()) ? graph_.lock() : nullptr;
}

bool LessonWindowController::isShown() const {
    return !bench_.document().isEmpty() && &bench_.document().shown() == graph_.lock().get();
}

void LessonWindowController::openPage(bool afresh) {
    waiting_.reset();
    bench_.announce({});  // what was said of the last page's graph would mislead here
    const std::size_t setup = controller_.lesson()->pages[controller_.page()].setup;
    if (afresh || lesson_ != controller_.lesson() || setup != setup_) {
        lesson_ = controller_.lesson();
        setup_ = setup;
        replaceGraph();
    } else {
        bringBack();
    }
    bench_.document().goTo(StepId::Start);
    bench_.runCommand("color-family");
    if (controller_.rules().isEmpty()) {
        auto* code = &bench_.dock("Code");
        code->raise();
        bench_.resizeDocks({code}, {bench_.height() / 5}, Qt::Vertical);
        return;
    }
    bench_.present("Rules");
    // Queued, as the editor has yet to get its size.
    const auto goToPlace = [this] {
        showText(kPlaceToEdit);
        if (!controller_.exercise() || controller_.exercise()->kind != learn::Exercise::Kind::Rules)
            bench_.canvas().setFocus();
    };
    QMetaObject::invokeMethod(this, goToPlace, Qt::QueuedConnection);
}

void LessonWindowController::bringBack() {
    if (!openGraph()) return replaceGraph();
    bench_.document().show(openGraph());
    if (!own_) lendEditor();
}

void LessonWindowController::replaceGraph() {
    LiveDocument& document = bench_.document();
    {
        const QScopedValueRollback change(changing_, true);
        const std::shared_ptr<OpenGraph> former = openGraph();
        // First the new one, so that the start page does not come up in between.
        document.add(learn::openGraphOf(*lesson_, controller_.page()));
        graph_ = document.shownGraph();
        closeGraph(former);
    }
    lendEditor();
}

void LessonWindowController::lendEditor() {
    const QScopedValueRollback change(changing_, true);
    const learn::Setup& setup = lesson_->setups[setup_];
    if (!own_)
        own_ = OwnRules{editor_.path(),
                        editor_.edit().toPlainText(),
                        editor_.edit().document()->isModified(),
                        rules_.isFollowing(),
                        rules_.passesBefore(),
                        rules_.passesAfter()};
    editor_.setSource({}, controller_.rules());
    editor_.edit().document()->clearUndoRedoStacks();
    Pipeline before = learn::passesBefore(setup), after = learn::passesAfter(setup);
    if (!setup.rules.empty()) return rules_.useRulesBetween(std::move(before), std::move(after));
    rules_.restoreUse(false, {}, {});
    if (before.empty()) return;
    before.insert(before.end(), after.begin(), after.end());
    bench_.document().setPipeline(std::move(before));
    bench_.document().revealPending();
}

void LessonWindowController::returnEditor() {
    const OwnRules own = *std::exchange(own_, {});
    editor_.setSource(own.path, own.text);
    editor_.edit().document()->clearUndoRedoStacks();
    editor_.edit().document()->setModified(own.modified);
    rules_.restoreUse(own.inUse, own.before, own.after);
}

void LessonWindowController::follow(const Link& link) {
    if (link.kind == Link::Kind::Web) {
        QDesktopServices::openUrl(QUrl(toQt(link.target)));
        return;
    }
    if (!isShown()) bringBack();
    const bool needsRules = link.kind == Link::Kind::Why || link.kind == Link::Kind::Do;
    if (!needsRules || !rules_.isBusy()) return act(link);
    waiting_ = link;
    poll_.start();
}

void LessonWindowController::act(const Link& link) {
    using enum Link::Kind;
    if (link.kind == Node || link.kind == Why) select(link.target);
    if (link.kind == Why) bench_.runCommand("why-not");
    if (link.kind == Code) showText(toQt(link.target));
    if (link.kind == Color) bench_.runCommand("color-" + toQt(link.target));
    if (link.kind == Do && link.target == "restart")
        bench_.document().goTo(StepId::Start);
    else if (link.kind == Do)
        bench_.runCommand(toQt(link.target));
    if (link.kind == Panel) bench_.present(toQt(link.target));
}

/// The text speaks of the graph as it began, so for a node that is gone, this goes back there.
void LessonWindowController::select(const std::string& name) {
    LiveDocument& document = bench_.document();
    if (document.graph().find(name) == NodeId::None) document.goTo(StepId::Start);
    document.reveal(document.graph().find(name));
}

void LessonWindowController::showText(const QString& text) {
    if (!own_) return;
    const QString all = editor_.edit().toPlainText();
    qsizetype at = all.indexOf("def " + text);
    if (at < 0) at = all.indexOf(text);
    showLine(static_cast<int>(all.left(at < 0 ? all.size() : at).count('\n')) + 1);
}

void LessonWindowController::showLine(int line) {
    if (!isShown()) bringBack();
    bench_.present("Rules");
    editor_.edit().goToLine(line);
}

void LessonWindowController::showSolution(const QString& rules) {
    if (!isShown()) bringBack();
    const QStringList before = editor_.edit().toPlainText().split('\n'), after = rules.split('\n');
    editor_.edit().replaceText(rules);
    // The last difference, as the first is often an import.
    const auto lastChange =
        std::mismatch(after.rbegin(), after.rend(), before.rbegin(), before.rend());
    showLine(static_cast<int>(after.rend() - lastChange.first));
    bench_.announce("The solution is in the editor. Ctrl+Z there brings back your own text.");
}

}  // namespace fxlens
