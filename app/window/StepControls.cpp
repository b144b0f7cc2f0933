#include "app/window/StepControls.h"

#include <QComboBox>
#include <QMenu>
#include <QToolBar>

#include <algorithm>

#include "core/base/Strings.h"
#include "core/passes/Passes.h"
#include "views/common/Text.h"
#include "views/rules/RuleDesk.h"

namespace fxlens {

StepControls::StepControls(LiveDocument& document, RuleDesk& desk, QMenu& menu, QToolBar& toolBar)
    : QObject(&toolBar), document_(document), desk_(desk), choice_(new QComboBox) {
    const auto offer = [this](const QString& title, Pipeline pipeline, const std::string& tip) {
        choice_->addItem(title);
        choice_->setItemData(choice_->count() - 1, plainTip(toQt(tip)), Qt::ToolTipRole);
        pipelines_.push_back(std::move(pipeline));
    };
    offer("All view and transpose passes", cleanupPipeline(),
          joined(cleanupPipeline(), ", ", [](const Pass* pass) { return pass->name.text(); }));
    for (const Pass& pass : allPasses())
        offer(toQt(pass.name.text()), {&pass},
              pass.summary + (pass.mirrors.empty() ? "" : " Mirrors " + pass.mirrors + "."));
    choice_->addItem("The rules in the editor");
    choice_->setToolTip("The passes to step through. Choosing starts them at the current state.");
    choice_->setFocusPolicy(Qt::TabFocus);
    toolBar.addWidget(choice_);
    connect(choice_, &QComboBox::activated, this, [this](int index) {
        if (index == std::ssize(pipelines_)) {
            desk_.useRules();
            document_.revealPending();
            return refresh();
        }
        desk_.stopUsingRules();
        document_.setPipeline(pipelines_[static_cast<std::size_t>(index)]);
    });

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
    back_ = add("&Back", "back", {Qt::SHIFT | Qt::Key_F10, Qt::CTRL | Qt::Key_Z},
                [this] { document_.undo(); });
    redo_ = add("Re&do", "redo", {Qt::CTRL | Qt::SHIFT | Qt::Key_Z, Qt::CTRL | Qt::Key_Y},
                [this] { document_.redo(); });
    menu.addSeparator();
    needPending_ = {
        add("&Step", "step", {Qt::Key_F10}, [this] { document_.apply(); }),
        add("S&kip", "skip", {Qt::Key_F8}, [this] { document_.skip(); }),
        add("Run &Pass", "run_pass", {Qt::Key_F6},
            [this] { startRun(document_.pending()->cause.pass); }),
        add("&Continue", "continue", {Qt::Key_F5}, [this] { startRun({}); }),
        add("Show &Next Match", {}, {Qt::Key_F4}, [this] { document_.revealPending(); })};

    connect(&slices_, &QTimer::timeout, this, [this] {
        if (!document_.shown().stepper.run(runningPass_, std::chrono::milliseconds(20)))
            return stop();
        emit running("Running: " + toQt(counted(firings(), "firing")));
    });
    // Whatever else moves or replaces the graph ends a run.
    document.watch(this, {Document::Event::State}, [this] {
        if (isRunning()) {
            slices_.stop();
            emit stopped({});
        }
        refresh();
    });
    refresh();
}

void StepControls::stop() {
    if (!isRunning()) return;
    slices_.stop();
    document_.finishRun();
    const Breakpoint* hit = document_.shown().stepper.breakpointHit();
    if (hit) document_.revealPending();
    emit stopped(toQt(counted(firings(), "firing") + " applied" +
                      (hit ? "; stopped at " + hit->text() : "")));
}

void StepControls::startRun(Name pass) {
    runningPass_ = pass;
    runStart_ = document_.history().current();
    slices_.start(0);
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
    for (QAction* action : needPending_) action->setEnabled(ready && document_.pending());
    if (!ready) return;
    const auto chosen = std::ranges::find(pipelines_, document_.shown().stepper.pipeline());
    const bool listed = chosen != pipelines_.end() || document_.shown().stepper.pipelineOwner();
    choice_->setCurrentIndex(listed ? static_cast<int>(chosen - pipelines_.begin()) : -1);
}

}  // namespace fxlens
