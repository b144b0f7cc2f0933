#include <QHBoxLayout>
#include <QLabel>
#include <QMenu>
#include <QToolBar>
#include <QToolButton>

#include <algorithm>

#include "app/window/FileJobs.h"
#include "app/window/Tools.h"
#include "core/document/inspect/Skips.h"
#include "core/document/stepping/LiveCompile.h"
#include "views/canvas/GraphCanvas.h"
#include "views/chrome/MessageBar.h"
#include "views/common/Text.h"
#include "views/recording/RecordDialog.h"
#include "views/timeline/TimelinePanel.h"

namespace fxlens {
namespace {

/// Stands above the canvas while a compile is live: where that is, and what holds for all graphs.
class LiveBar : public QFrame {
public:
    LiveBar(Workbench& bench, RecordDialog& dialog);

private:
    void take(const std::shared_ptr<LiveCompile>& compile, const LiveNews& news);
    void refresh();

    Workbench& bench_;
    LiveDocument& document_;
    RecordDialog& dialog_;
    std::shared_ptr<LiveCompile> compile_;
    QLabel* label_ = new QLabel;
    QAction *show_, *pause_, *stop_;
};

LiveBar::LiveBar(Workbench& bench, RecordDialog& dialog)
    : bench_(bench), document_(bench.document()), dialog_(dialog) {
    setObjectName("Live compile");
    setFrameShape(QFrame::StyledPanel);
    label_->setTextFormat(Qt::PlainText);
    label_->setWordWrap(true);
    label_->setMinimumWidth(1);
    auto* row = new QHBoxLayout(this);
    row->setContentsMargins(8, 2, 4, 2);
    row->addWidget(label_, 1);
    const auto add = [&](const char* name, const QString& text, const QString& brief,
                         const QKeySequence& key, const std::function<void()>& act) {
        QAction* action =
            bench.addCommand(bench.menu(Workbench::Menu::Debug), name, text, key, act);
        action->setIconText(brief);
        action->setToolTip(action->text() + (key.isEmpty() ? "" : " (" + key.toString() + ")"));
        auto* button = new QToolButton;
        button->setDefaultAction(action);
        row->addWidget(button);
        return action;
    };
    show_ = add("show-stop", "Show Where the Compile Waits", "Show", Qt::SHIFT | Qt::Key_F4,
                [this] { document_.showStop(*compile_); });
    pause_ = add("pause-compile", "Pause the Compile", "Pause", Qt::SHIFT | Qt::Key_F6,
                 [this] { compile_->link.pause(); });
    stop_ = add("stop-command", "Stop the Command", "Stop", Qt::SHIFT | Qt::Key_F5,
                [this] { dialog_.stop(); });
    add("show-output", "Show the Command's Output", "Output", {}, [this] { dialog_.present(); });

    connect(&dialog, &RecordDialog::compileMoved, this, &LiveBar::take);
    connect(&dialog, &RecordDialog::commandEnded, this, [this] {
        if (const auto ended = std::exchange(compile_, nullptr)) document_.noteEnded(*ended);
        refresh();
    });
    document_.watch(this, {Document::Event::State}, [this] { refresh(); });
    // Nobody could let a compile go on whose file is closed.
    document_.afterShowing(this, [this] {
        if (compile_ && !document_.fileOf(*compile_)) dialog_.finish();
    });
    refresh();
}

void LiveBar::take(const std::shared_ptr<LiveCompile>& compile, const LiveNews& news) {
    const bool isFirst = std::exchange(compile_, compile) != compile;
    if (!isFirst && !document_.fileOf(*compile)) return dialog_.finish();
    document_.follow(compile, news);
    if (!isFirst) return;
    dialog_.hide();
    bench_.activateWindow();
    bench_.raisePanel("Match");
    bench_.canvas().setFocus();
}

void LiveBar::refresh() {
    const bool waits = compile_ && compile_->stop;
    show_->setEnabled(waits);
    pause_->setEnabled(compile_ && !waits);
    stop_->setEnabled(compile_ != nullptr);
    label_->setText(waits ? toQt(compile_->stop->text()) : "The command is running.");
    setVisible(compile_ != nullptr);
}

/// Both fill in the dialog, as a recording does not hold its command.
void addReruns(Workbench& bench, RecordDialog& dialog, TimelinePanel& timeline) {
    LiveDocument& document = bench.document();
    const auto add = [&](const char* name, const QString& text, const QKeySequence& key,
                         bool debugs) {
        QAction* action = bench.addCommand(
            bench.menu(Workbench::Menu::Debug), name, text, key, [&document, &dialog, debugs] {
                const std::string step = nameOfCurrentStep(document);
                std::vector<std::string> skips = skipsOf(document.shownFile());
                std::erase(skips, step);
                if (debugs) return dialog.offerToDebug(skips, {step});
                skips.push_back(step);
                dialog.offerToRecord(skips);
            });
        action->setEnabled(false);
        document.watch(action, {Document::Event::State}, [action, &document] {
            action->setEnabled(!document.isEmpty() && !nameOfCurrentStep(document).empty());
        });
        timeline.addAction(action);
    };
    add("debug-to-step", "Debug to This Firing…", Qt::CTRL | Qt::Key_F10, true);
    add("run-without-step", "Run Again Without This Firing…", Qt::CTRL | Qt::Key_F8, false);
}

}  // namespace

void addLiveTools(Workbench& bench, FileJobs& files, RecordDialog& dialog,
                  TimelinePanel& timeline) {
    QMenu& menu = bench.menu(Workbench::Menu::Debug);
    menu.addSeparator();
    QAction* debug =
        bench.addCommand(menu, "debug", "Debu&g a Command…", Qt::CTRL | Qt::SHIFT | Qt::Key_D,
                         [&dialog] { dialog.offerToDebug({}, {}); });
    debug->setIcon(QIcon(":/icons/debug.svg"));
    debug->setIconText("Debug");
    debug->setToolTip("Run a script and control its compile (Ctrl+Shift+D)");
    const QList<QAction*> buttons = bench.toolBar().actions();
    bench.toolBar().insertAction(buttons.value(buttons.indexOf(&bench.command("record")) + 1),
                                 debug);
    addReruns(bench, dialog, timeline);
    bench.addAboveCanvas(new LiveBar(bench, dialog));
    QObject::connect(&files, &FileJobs::opened, &bench, [&bench] {
        if (bench.document().isEmpty()) return;
        for (const std::string& note : notesOnSkips(bench.document().shownFile()))
            bench.messages().report(toQt(note));
    });
}

}  // namespace fxlens
