#include <QApplication>
#include <QClipboard>
#include <QFileDialog>
#include <QMenu>
#include <QSettings>
#include <QToolBar>

#include "app/window/ActivityBar.h"
#include "app/window/FileJobs.h"
#include "app/window/FileWatcher.h"
#include "app/window/RecentFiles.h"
#include "app/window/Tools.h"
#include "app/window/WorkspaceController.h"
#include "views/canvas/GraphCanvas.h"
#include "views/chrome/MessageBar.h"
#include "views/chrome/StartPage.h"
#include "views/graphs/GraphsPanel.h"

namespace fxlens {
namespace {

/// A larger file takes seconds to read, so the user chooses when.
constexpr std::size_t kMaxBytesToReloadUnasked = 32 << 20;
constexpr const char* kReloadSetting = "files/reloadOnChange";

void addRecentFiles(QMenu& menu, StartPage& startPage, FileJobs& files) {
    QMenu* recent = menu.addMenu("Open &Recent");
    const auto forget = [&startPage] {
        forgetRecentFiles();
        startPage.setRecentFiles({});
    };
    QObject::connect(recent, &QMenu::aboutToShow, &files, [recent, forget, &files] {
        recent->clear();
        const QStringList paths = recentFiles();
        for (const QString& path : paths)
            recent->addAction(QString(path).replace("&", "&&"), &files,
                              [&files, path] { files.openPath(path); });
        recent->addSeparator();
        recent->addAction("&Clear the List", forget)->setEnabled(!paths.isEmpty());
    });
    QObject::connect(&files, &FileJobs::opened, &startPage, [&startPage](const QString& path) {
        if (path.isEmpty()) return;
        rememberFile(path);
        startPage.setRecentFiles(recentFiles());
    });
    QObject::connect(&startPage, &StartPage::pathRequested, &files, &FileJobs::openPath);
    startPage.setRecentFiles(recentFiles());
}

QString lastFolder() { return QFileInfo(recentFiles().value(0)).path(); }

void addOpening(Workbench& bench, QMenu& menu, FileJobs& files) {
    QAction* open = bench.addCommand(menu, "open", "&Open…", QKeySequence::Open, [&] {
        for (const QString& path :
             QFileDialog::getOpenFileNames(&bench, "Open a graph", lastFolder()))
            files.openPath(path);
    });
    open->setIcon(QIcon(":/icons/open.svg"));
    open->setIconText("Open");
    bench.toolBar().addAction(open);
    bench.addCommand(menu, "open-folder", "Open &Folder…", Qt::CTRL | Qt::SHIFT | Qt::Key_O, [&] {
        const QString path =
            QFileDialog::getExistingDirectory(&bench, "Open a folder", lastFolder());
        if (!path.isEmpty()) files.openPath(path);
    });
    auto* startPage = new StartPage;
    bench.setStartPage(startPage);
    addRecentFiles(menu, *startPage, files);
    bench.addCommand(menu, "paste", "&Paste a Graph", QKeySequence::Paste, [&] {
        if (const QMimeData* pasted = QApplication::clipboard()->mimeData())
            files.openMime(*pasted);
    });
    QMenu* samples = menu.addMenu("Open a Sa&mple");
    for (const StartPage::Sample& sample : StartPage::samples())
        samples->addAction(sample.title, [&] { files.openSample(sample.file); });

    QObject::connect(startPage, &StartPage::commandRequested, &bench, &Workbench::runCommand);
    QObject::connect(startPage, &StartPage::sampleRequested, &files, &FileJobs::openSample);
}

void addReloading(Workbench& bench, QMenu& menu, FileJobs& files) {
    bench.addGraphCommand(menu, "reload", "Re&load", Qt::CTRL | Qt::Key_R, [&] {
        const OpenFile& file = bench.document().shownFile();
        if (file.disk.stamp == 0) return bench.announce("This graph does not come from a file.");
        files.reload(QFile::decodeName(file.path.c_str()));
    });
    QAction* automatic = menu.addAction("Reload &When a File Changes");
    automatic->setCheckable(true);
    automatic->setChecked(QSettings().value(kReloadSetting, true).toBool());
    QObject::connect(automatic, &QAction::toggled,
                     [](bool on) { QSettings().setValue(kReloadSetting, on); });
    auto* watcher = new FileWatcher(bench.document(), &files);
    QObject::connect(watcher, &FileWatcher::failed, &bench, &Workbench::announce);
    QObject::connect(
        watcher, &FileWatcher::changed, &files,
        [&, automatic](const QString& path, std::size_t bytes) {
            if (automatic->isChecked() && bytes <= kMaxBytesToReloadUnasked)
                return files.reload(path);
            bench.announce(QFileInfo(path).fileName() + " has changed. Press Ctrl+R to reload it.");
        });
    QObject::connect(&files, &FileJobs::reloaded, &bench, &Workbench::announce);
}

void addSaving(Workbench& bench, QMenu& menu, FileJobs& files, WorkspaceController& workspace) {
    bench.addGraphCommand(menu, "save", "&Save Workspace", QKeySequence::Save,
                          [&] { workspace.save(); });
    bench.addGraphCommand(menu, "save-as", "Save Workspace &As…", Qt::CTRL | Qt::SHIFT | Qt::Key_S,
                          [&] { workspace.saveAs(); });
    bench.addGraphCommand(
        menu, "export-graph", "Export &Graph…", Qt::CTRL | Qt::SHIFT | Qt::Key_E, [&] {
            const QString path = bench.askToSave("Export the graph as it is now", "Text (*.txt)");
            if (!path.isEmpty()) files.saveGraph(path);
        });
    bench.addGraphCommand(menu, "export-picture", "&Export Picture…", Qt::CTRL | Qt::Key_E, [&] {
        const QString path = bench.askToSave(
            "Export the picture", "SVG (*.svg);;PNG (*.png);;PDF (*.pdf);;Graphviz (*.dot)");
        if (path.isEmpty()) return;
        if (bench.canvas().isLayingOut())
            return bench.messages().report("The picture is still being laid out.");
        files.exportPicture(path, bench.canvas().picture());
    });
}

void reportOn(Workbench& bench, FileJobs& files) {
    QObject::connect(&files, &FileJobs::progressed, &bench,
                     [&](const QString& doing, double fraction) {
                         bench.activity().progress(&files, doing, fraction);
                     });
    QObject::connect(&files, &FileJobs::busyChanged, &bench, [&](bool busy) {
        if (!busy) bench.activity().finish(&files);
    });
    QObject::connect(&files, &FileJobs::failed, &bench.messages(), &MessageBar::report);
    QObject::connect(&files, &FileJobs::saved, &bench, &Workbench::announce);
    QObject::connect(&files, &FileJobs::opened, &bench, [&] { bench.canvas().setFocus(); });
    QObject::connect(&bench, &Workbench::cancelRequested, &files, &FileJobs::cancel);
}

}  // namespace

void addFileTools(Workbench& bench, FileJobs& files, WorkspaceController& workspace) {
    QMenu& menu = bench.menu(Workbench::Menu::File);
    addOpening(bench, menu, files);
    menu.addSeparator();
    addReloading(bench, menu, files);
    menu.addSeparator();

    addSaving(bench, menu, files, workspace);
    menu.addSeparator();
    bench.addGraphCommand(menu, "close-file", "&Close File", Qt::CTRL | Qt::Key_W,
                          [&] { workspace.closeShownFile(); });
    bench.addCommand(menu, "quit", "&Quit", Qt::CTRL | Qt::Key_Q, [&] { bench.close(); });
    auto* graphs = new GraphsPanel(bench.document());
    bench.addPanel("Graphs", graphs, Workbench::Place::TopLeft);
    QObject::connect(graphs, &GraphsPanel::chosen, &files, &FileJobs::showGraph);
    QObject::connect(graphs, &GraphsPanel::gapChosen, &bench, &Workbench::announce);
    reportOn(bench, files);
}

}  // namespace fxlens
