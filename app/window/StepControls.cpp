#include "app/window/StepControls.h"

#include <QComboBox>
#include <QMenu>
#include <QToolBar>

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

StepControls::StepControls(LiveDocument& document, RuleController& controller, QMenu& menu,
                           QToolBar& toolBar)
    : QObject(&toolBar), document_(document), controller_(controller), choice_(new QComboBox) {
    offerChoices();
    toolBar.addWidget(choice_);
    addActions(menu, toolBar);
    connect(choice_, &QComboBox::activated, this, &StepControls::choose);
    connect(&slices_, &QTimer::timeout, this, &StepControls::runSlice);
    connect(&search_, &QTimer::timeout, this, &StepControls::searchSlice);
    document.watch(this, {Document::Event::State}, [this] { stateChanged(); });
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
        emit editorRequested();
    } else if (title == kRules) {
        controller_.useRulesBetween({}, {});
        document_.revealPending();
    } else if (title == kRecorded) {
        controller_.stopUsingRules();
        document_.shown().stepper.replay();
        emit document_.changed(Document::Event::State);
        document_.revealPending();
    } else {
        controller_.stopUsingRules();
        document_.setPipeline(parsePipeline(choice_->itemData(index).toString().toStdString()));
    }
    refresh();
}

void StepControls::addActions(QMenu& menu, QToolBar& toolBar) {
    const auto add = [&](const QString& text, const QString& icon, const QList<QKeySequence>& keys,
                         auto act) {
        QAction* action = menu.addAction(text, this, act);
        action->setShortcuts(keys);
        action->setToolTip(action->iconText() + " (" + keys[0].toString() + ")");
        if (icon.isEmpty()) return action;
        action->setIcon(QIcon(":/icons/" + icon + ".svg"));
        toolBar.addAction(action);
        return action;
    };
    // Without a pending firing, these take up a search that was stopped.
    const auto orSearch = [this](auto act) {
        return [this, act] { document_.pending() ? act() : search_.start(0); };
    };
    back_ = add("&Back", "back", {Qt::SHIFT | Qt::Key_F10, Qt::CTRL | Qt::Key_Z},
                [this] { document_.undo(); });
    redo_ = add("Re&do", "redo", {Qt::CTRL | Qt::SHIFT | Qt::Key_Z, Qt::CTRL | Qt::Key_Y},
                [this] { document_.redo(); });
    redo_->setPriority(QAction::LowPriority);  // only its icon in the tool bar
    menu.addSeparator();
    needPending_ = {
        add("&Step", "step", {Qt::Key_F10}, orSearch([this] { document_.apply(); })),
        skip_ = add("S&kip", "skip", {Qt::Key_F8}, orSearch([this] { document_.skip(); })),
        add("Run &Pass", "run_pass", {Qt::Key_F6},
            orSearch([this] { startRun(document_.pending()->cause.pass); })),
        add("&Continue", "continue", {Qt::Key_F5}, [this] { startRun({}); }),
        add("Show &Next Match", {}, {Qt::Key_F4}, orSearch([this] { document_.revealPending(); }))};
}

void StepControls::stop() {
    if (search_.isActive()) {
        search_.stop();
        emit stopped("The search for the next match is paused; F4 goes on with it");
    }
    if (!isRunning()) return;
    slices_.stop();
    document_.finishRun();
    search_.stop();
    const Stepper& stepper = document_.shown().stepper;
    const Breakpoint* hit = stepper.breakpointHit();
    if (hit) document_.revealPending();
    const bool loops = stepper.error() && !stepper.error()->isError();
    emit stopped(toQt(counted(firings(), "firing") + " applied" +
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
    if (!document_.shown().stepper.run(runningPass_, kSlice)) return stop();
    emit running("Running: " + toQt(counted(firings(), "firing")), -1);
}

void StepControls::searchSlice() {
    Stepper& stepper = document_.shown().stepper;
    stepper.resumeSearch(kSlice);
    if (const PassRun* search = stepper.pausedSearch())
        emit running("Looking for a match of " + toQt(search->pass()->name.text()),
                     search->progress());
    else
        emit document_.changed(Document::Event::State);
}

/// Whatever moves or replaces the graph ends a run.
void StepControls::stateChanged() {
    if (isRunning() || search_.isActive()) {
        slices_.stop();
        search_.stop();
        emit stopped({});
    }
    if (!document_.isEmpty()) {
        Stepper& stepper = document_.shown().stepper;
        stepper.limitSearches(kFirstSearch);
        if (stepper.pausedSearch()) search_.start(0);
    }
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
    const bool more = ready && (document_.pending() || document_.shown().stepper.pausedSearch());
    for (QAction* action : needPending_) action->setEnabled(more);
    if (!ready) return;

    const Stepper& stepper = document_.shown().stepper;
    skip_->setEnabled(more && !stepper.isReplaying());
    const int recorded = choice_->findText(kRecorded);
    if (stepper.canReplay() && recorded < 0) choice_->insertItem(0, kRecorded);
    if (!stepper.canReplay() && recorded >= 0) choice_->removeItem(recorded);
    // Rules that are neither replayed nor the editor's have come from Python, and are no choice.
    if (stepper.pipelineOwner() && !stepper.isReplaying() && !controller_.isInUse())
        return choice_->setCurrentIndex(-1);
    int chosen = -1;
    if (stepper.isReplaying())
        chosen = choice_->findText(kRecorded);
    else if (stepper.pipelineOwner())
        chosen = controller_.hasPassesAround() ? -1 : choice_->findText(kRules);
    else if (!stepper.pipeline().empty())
        chosen = choice_->findData(toQt(pipelineText(stepper.pipeline())));
    choice_->setCurrentIndex(chosen < 0 ? choice_->findText(kOwn) : chosen);
}

}  // namespace fxlens
