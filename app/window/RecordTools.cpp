#include <QDockWidget>
#include <QFileDialog>
#include <QMenu>
#include <QToolBar>

#include <algorithm>

#include "app/window/FileJobs.h"
#include "app/window/Tools.h"
#include "core/document/Workspace.h"
#include "views/recording/CompareWindow.h"
#include "views/recording/OutputLog.h"
#include "views/recording/PythonPanel.h"
#include "views/recording/RecordDialog.h"
#include "views/timeline/TimelinePanel.h"

namespace fxlens {
namespace {

/// Puts an action of the File menu after those that open something.
QAction* addOpener(Workbench& bench, const char* name, const QString& text, const QKeySequence& key,
                   const std::function<void()>& act) {
    QMenu& menu = bench.menu(Workbench::Menu::File);
    const QList<QAction*> others = menu.actions();
    const auto separator = std::ranges::find_if(others, &QAction::isSeparator);
    QAction* action = bench.addCommand(menu, name, text, key, act);
    menu.insertAction(separator == others.end() ? nullptr : *separator, action);
    return action;
}

RecordDialog& addRecording(Workbench& bench, FileJobs& files) {
    auto* dialog = new RecordDialog(&bench);
    QAction* record = addOpener(bench, "record", "Recor&d…", Qt::CTRL | Qt::SHIFT | Qt::Key_R,
                                [dialog] { dialog->offerToRecord({}); });
    record->setIcon(QIcon(":/icons/record.svg"));
    record->setIconText("Record");
    record->setToolTip("Run a script and record what torch.compile does (Ctrl+Shift+R)");
    bench.toolBar().insertAction(bench.toolBar().actions().value(1), record);
    QObject::connect(dialog, &RecordDialog::recorded, &files,
                     [&files, dialog](const QString& path) {
                         dialog->setProperty("awaited", path);
                         files.openPath(path);
                     });
    // If there is nothing to open, the command's output says why, and so stays in view.
    QObject::connect(&files, &FileJobs::opened, dialog, [dialog](const QString& path) {
        if (path == dialog->property("awaited").toString() && !dialog->isRecording() &&
            !dialog->wasExperiment())
            dialog->hide();
    });
    QObject::connect(
        dialog, &RecordDialog::recordedInMemory, &files,
        [&files](const std::string& text) { files.openBytes(kUnsavedRecording, text); });
    return *dialog;
}

void addPythonPass(Workbench& bench, const TimelinePanel& timeline) {
    auto* panel = new PythonPanel(bench.document());
    bench.addPanel("Python", panel, Workbench::Place::Bottom);
    QMenu& menu = bench.menu(Workbench::Menu::Debug);
    menu.addSeparator();
    bench.addGraphCommand(menu, "run-python-pass", "Run P&ython Pass", Qt::CTRL | Qt::Key_F5,
                          [panel, &bench] {
                              bench.raisePanel("Python");
                              panel->run();
                          });
    bench.track(panel->jobs(), "Running the Python pass");
    QObject::connect(&timeline, &TimelinePanel::textChosen, panel,
                     [panel, &bench](const QString& text) {
                         bench.raisePanel("Python");
                         panel->log().setPlainText(text.trimmed());
                     });
}

/// A recorded run nests deeply and has long names, so the first one widens the timeline.
void makeRoomForRecordings(Workbench& bench) {
    QDockWidget* dock = &bench.dock("Timeline");
    bench.document().afterShowing(dock, [&bench, dock] {
        if (dock->property("widened").toBool() || bench.document().isEmpty() ||
            !bench.document().stepper().canReplay())
            return;
        dock->setProperty("widened", true);
        const int wanted = std::min(dock->fontMetrics().height() * 25, bench.width() * 27 / 100);
        if (dock->width() < wanted) bench.resizeDocks({dock}, {wanted}, Qt::Horizontal);
    });
}

void addComparing(Workbench& bench, FileJobs& files) {
    auto* window = new CompareWindow(bench.document(), &bench);
    addOpener(bench, "compare", "Co&mpare…", Qt::CTRL | Qt::Key_D, [window] { window->present(); });
    QObject::connect(window, &CompareWindow::openRequested, &files, [&files, window] {
        for (const QString& path : QFileDialog::getOpenFileNames(window, "Open for comparing"))
            files.openPath(path);
    });
}

}  // namespace

RecordDialog& addRecordTools(Workbench& bench, FileJobs& files, const TimelinePanel& timeline) {
    makeRoomForRecordings(bench);
    RecordDialog& dialog = addRecording(bench, files);
    addPythonPass(bench, timeline);
    addComparing(bench, files);
    return dialog;
}

}  // namespace fxlens
