#include "app/window/StepControls.h"

#include <QComboBox>
#include <QMenu>
#include <QToolBar>

#include "app/window/ActivityBar.h"
#include "core/base/Strings.h"
#include "core/rewrite/passes/Passes.h"
#include "views/common/Text.h"
#include "views/rules/RuleController.h"

namespace fxlens {
namespace {

/// A search that ends within the first needs no further event, so most look instant.
constexpr std::chrono::milliseconds kFirstSearch{80}, kSlice{20};

// The other choices hold their pipeline as text.
constexpr auto kRules = "The rules in the editor";
constexpr auto kRecorded = "The recorded run";
constexpr auto kOwn = "Your own pipeline…";

}  // namespace

StepControls::StepControls(Workbench& bench, RuleController& controller)
    : QObject(&bench),
      bench_(bench),
      document_(bench.document()),
      controller_(controller),
      choice_(new QComboBox) {
    offerChoices();
    bench.toolBar().addWidget(choice_);
    addCommands();
    connect(choice_, &QComboBox::activated, this, &StepControls::choose);
    connect(&slices_, &QTimer::timeout, this, &StepControls::runSlice);
    connect(&search_, &QTimer::timeout, this, &StepControls::searchSlice);
    document_.limitSearches(kFirstSearch);
    document_.watch(this, {Document::Event::State}, [this] { stateChanged(); });
    document_.watch(this, {Document::Event::Breakpoints}, [this] { refresh(); });
    refresh();
}

void StepControls::offerChoices() {
    const auto offer = [this](const QString& title, const std::string& text,
                              const std::string& tip) {
        choice_->addItem(title, toQt(text));
        choice_->setItemData(choice_->count() - 1, plainTip(toQt(tip)), Qt::ToolTipRole);
    };
    const std::string cleanup = pipelineText(cleanupPipeline());
    offer("All view and transpose passes", cleanup, joined(split(cleanup, ','), ", "));
    for (const Pass& pass : passCatalog())
        offer(toQt(pass.name.text()), pass.name.text(),
              pass.summary + (pass.mirrors.empty() ? "" : " Mirrors " + pass.mirrors + "."));
    choice_->addItems({kRules, kOwn});
    choice_->setMaxVisibleItems(choice_->count() + 1);
    choice_->setToolTip("The passes to step through. Choosing starts them at the current state.");
    choice_->setPlaceholderText("The Python pass's rules");
    choice_->setFocusPolicy(Qt::TabFocus);
}

void StepControls::choose(int index) {
    const QString title = choice_->itemText(index);
    if (title == kOwn) {
        bench_.runCommand("edit-pipeline");
        return refresh();
    }
    title == kRules ? controller_.useRulesBetween({}, {}) : controller_.stopUsingRules();
    if (title == kRecorded) document_.replay();
    if (const QVariant passes = choice_->itemData(index); passes.isValid())
        document_.setPipeline(parsePipeline(passes.toString().toStdString()));
    document_.revealPending();
    refresh();
}

void StepControls::addCommands() {
    QMenu& menu = bench_.menu(Workbench::Menu::Debug);
    const auto add = [&](const char* name, const QString& text, const QString& icon,
                         const QList<QKeySequence>& keys, auto act) {
        QAction* action = bench_.addCommand(menu, name, text, {}, act);
        action->setShortcuts(keys);
        action->setToolTip(action->iconText() + " (" + keys[0].toString() + ")");
        if (icon.isEmpty()) return action;
        action->setIcon(QIcon(":/icons/" + icon + ".svg"));
        bench_.toolBar().addAction(action);
        return action;
    };
    // Without a pending firing, these take up a search that was stopped.
    const auto orSearch = [this](auto act) {
        return [this, act] { document_.pending() ? act() : search_.start(0); };
    };
    back_ = add("back", "&Back", "back", {Qt::SHIFT | Qt::Key_F10, Qt::CTRL | Qt::Key_Z},
                [this] { document_.undo(); });
    redo_ = add("redo", "Re&do", "redo", {Qt::CTRL | Qt::SHIFT | Qt::Key_Z, Qt::CTRL | Qt::Key_Y},
                [this] { document_.redo(); });
    redo_->setPriority(QAction::LowPriority);  // only its icon in the tool bar
    menu.addSeparator();
    needPending_ = {
        add("step", "&Step", "step", {Qt::Key_F10}, orSearch([this] { document_.apply(); })),
        skip_ = add("skip", "S&kip", "skip", {Qt::Key_F8}, orSearch([this] { document_.skip(); })),
        add("run-pass", "Run &Pass", "run_pass", {Qt::Key_F6},
            orSearch([this] { startRun(document_.pending()->cause.pass); })),
        add("continue", "&Continue", "continue", {Qt::Key_F5}, [this] { startRun({}); }),
        add("show-next", "Show &Next Match", {}, {Qt::Key_F4},
            orSearch([this] { document_.revealPending(); }))};
}

void StepControls::stop() {
    if (search_.isActive()) {
        search_.stop();
        rest("The search for the next match is paused; F4 goes on with it");
    }
    if (!isRunning()) return;
    document_.stopRun();
    runEnded();
}

void StepControls::runEnded() {
    slices_.stop();
    search_.stop();
    refresh();
    const Stepper& stepper = document_.stepper();
    const Breakpoint* hit = stepper.breakpointHit();
    if (hit) document_.revealPending();
    const bool loops = stepper.error() && !stepper.error()->isError();
    if (firings() == 0 && !hit && !loops) return rest({});
    rest(toQt(counted(firings(), "firing") + " applied" +
              (hit ? "; stopped at " + hit->text() : "") +
              (loops ? ". " + stepper.error()->message : "")));
}

void StepControls::startRun(Name pass) {
    search_.stop();
    runningPass_ = pass;
    runStart_ = document_.history().current();
    slices_.start(0);
    refresh();
}

void StepControls::runSlice() {
    if (!document_.run(runningPass_, kSlice)) return runEnded();
    bench_.activity().progress(this, "Running: " + toQt(counted(firings(), "firing")), -1);
}

void StepControls::searchSlice() {
    if (!document_.resumeSearch(kSlice)) return;
    const PassRun& search = *document_.stepper().pausedSearch();
    bench_.activity().progress(this, "Looking for a match of " + toQt(search.pass()->name.text()),
                               search.progress());
}

void StepControls::rest(const QString& summary) {
    bench_.activity().finish(this);
    bench_.announce(summary);
}

/// Whatever moves or replaces the graph ends a run.
void StepControls::stateChanged() {
    if (isRunning() || search_.isActive()) {
        slices_.stop();
        search_.stop();
        rest({});
    }
    if (!document_.isEmpty() && document_.stepper().pausedSearch()) search_.start(0);
    refresh();
}

std::size_t StepControls::firings() const {
    const History& history = document_.history();
    return history.depth(history.current()) - history.depth(runStart_);
}

void StepControls::refresh() {
    const bool ready = !document_.isEmpty() && !isRunning();
    choice_->setEnabled(ready);
    back_->setEnabled(ready && document_.history().canUndo());
    redo_->setEnabled(ready && document_.history().canRedo());
    const bool more = ready && (document_.pending() || document_.stepper().pausedSearch());
    for (QAction* action : needPending_) action->setEnabled(more);
    if (!ready) return;

    const Stepper& stepper = document_.stepper();
    skip_->setEnabled(more && stepper.source().canSkip());
    const int recorded = choice_->findText(kRecorded);
    if (stepper.canReplay() && recorded < 0) choice_->insertItem(0, kRecorded);
    if (!stepper.canReplay() && recorded >= 0) choice_->removeItem(recorded);
    int chosen = -1;
    const Pipeline* passes = stepper.source().chosenPasses();
    if (!passes)
        chosen = choice_->findText(kRecorded);
    else if (controller_.isInUse())
        chosen = controller_.hasPassesAround() ? -1 : choice_->findText(kRules);
    else if (!isBuiltIn(*passes))  // rules that have come from Python are no choice
        return choice_->setCurrentIndex(-1);
    else if (!passes->empty())
        chosen = choice_->findData(toQt(pipelineText(*passes)));
    choice_->setCurrentIndex(chosen < 0 ? choice_->findText(kOwn) : chosen);
}

}  // namespace fxlens
