#include <QDockWidget>
#include <QFileDialog>
#include <QMenu>
#include <QTimer>
#include <QToolBar>

#include <algorithm>

#include "app/window/ActivityBar.h"
#include "app/window/FileJobs.h"
#include "app/window/Tools.h"
#include "core/document/Workspace.h"
#include "views/chrome/StartPage.h"
#include "views/recording/CompareWindow.h"
#include "views/recording/OutputLog.h"
#include "views/recording/PythonPanel.h"
#include "views/recording/RecordDialog.h"
#include "views/rules/RuleController.h"
#include "views/timeline/TimelinePanel.h"

namespace fxlens {
namespace {

/// Puts an action of the File menu after those that open something.
QAction* addOpener(Workbench& bench, const QString& text, const QKeySequence& key) {
    QMenu& menu = bench.menu(Workbench::Menu::File);
    const QList<QAction*> others = menu.actions();
    const auto separator = std::ranges::find_if(others, &QAction::isSeparator);
    auto* action = new QAction(text, &menu);
    action->setShortcut(key);
    menu.insertAction(separator == others.end() ? nullptr : *separator, action);
    return action;
}

void addRecording(Workbench& bench, FileJobs& files) {
    auto* dialog = new RecordDialog(&bench);
    QAction* record = addOpener(bench, "Recor&d…", Qt::CTRL | Qt::SHIFT | Qt::Key_R);
    record->setIcon(QIcon(":/icons/record.svg"));
    record->setIconText("Record");
    record->setToolTip("Run a script and record what torch.compile does (Ctrl+Shift+R)");
    bench.toolBar().insertAction(bench.toolBar().actions().value(1), record);
    QObject::connect(record, &QAction::triggered, dialog, [dialog] {
        dialog->show();
        dialog->raise();
        dialog->activateWindow();
    });
    QObject::connect(bench.findChild<StartPage*>(), &StartPage::recordRequested, record,
                     &QAction::trigger);
    QObject::connect(dialog, &RecordDialog::recorded, &files,
                     [&files, dialog](const QString& path) {
                         dialog->setProperty("awaited", path);
                         files.openPath(path);
                     });
    // If there is nothing to open, the command's output says why, and so stays in view.
    QObject::connect(&files, &FileJobs::opened, dialog, [dialog](const QString& path) {
        if (path == dialog->property("awaited").toString() && !dialog->isRecording())
            dialog->hide();
    });
    QObject::connect(
        dialog, &RecordDialog::recordedInMemory, &files,
        [&files](const std::string& text) { files.openBytes(kUnsavedRecording, text); });
}

void addPythonPass(Workbench& bench, const TimelinePanel& timeline) {
    auto* panel = new PythonPanel(bench.document());
    QDockWidget* dock = bench.addPanel("Python", panel, Workbench::Place::Bottom);
    const auto present = [dock] {
        dock->show();
        dock->raise();
    };
    QMenu& menu = bench.menu(Workbench::Menu::Debug);
    menu.addSeparator();
    bench.needingGraph(
        menu.addAction("Run P&ython Pass", Qt::CTRL | Qt::Key_F5, panel, [panel, present] {
            present();
            panel->run();
        }));
    QObject::connect(&bench, &Workbench::cancelRequested, panel, &PythonPanel::cancel);
    QObject::connect(panel, &PythonPanel::runningChanged, &bench, [&bench, panel](bool running) {
        if (running)
            bench.activity().progress(panel, "Running the Python pass", -1);
        else
            bench.activity().finish(panel);
    });
    QObject::connect(&timeline, &TimelinePanel::textChosen, panel,
                     [panel, present](const QString& text) {
                         present();
                         panel->log().setPlainText(text.trimmed());
                     });
}

/// A recorded run nests deeply and has long names, so the first one widens the timeline.
void makeRoomForRecordings(Workbench& bench, const TimelinePanel& timeline) {
    auto* dock = qobject_cast<QDockWidget*>(timeline.parentWidget());
    auto* once = new QTimer(dock);
    once->setSingleShot(true);
    // Later, as the panels are only placed when the first graph is shown.
    bench.document().watch(once, {}, [&document = bench.document(), once] {
        if (!document.isEmpty() && document.shown().stepper.canReplay()) once->start(0);
    });
    QObject::connect(once, &QTimer::timeout, dock, [&bench, dock, once] {
        const int wanted = std::min(dock->fontMetrics().height() * 25, bench.width() * 27 / 100);
        if (dock->width() < wanted) bench.resizeDocks({dock}, {wanted}, Qt::Horizontal);
        once->deleteLater();
    });
}

void addComparing(Workbench& bench, FileJobs& files) {
    auto* window = new CompareWindow(bench.document(), &bench);
    QObject::connect(addOpener(bench, "Co&mpare…", Qt::CTRL | Qt::Key_D), &QAction::triggered,
                     window, &CompareWindow::present);
    QObject::connect(window, &CompareWindow::openRequested, &files, [&files, window] {
        for (const QString& path : QFileDialog::getOpenFileNames(window, "Open for comparing"))
            files.openPath(path);
    });
}

}  // namespace

void addRecordTools(Workbench& bench, FileJobs& files) {
    const auto* timeline = bench.findChild<TimelinePanel*>();
    QObject::connect(timeline, &TimelinePanel::attemptRequested, bench.findChild<RuleController*>(),
                     &RuleController::showAttempt);
    makeRoomForRecordings(bench, *timeline);
    addRecording(bench, files);
    addPythonPass(bench, *timeline);
    addComparing(bench, files);
}

}  // namespace fxlens
