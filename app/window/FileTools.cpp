#include <QApplication>
#include <QClipboard>
#include <QFileDialog>
#include <QMenu>
#include <QToolBar>

#include "app/window/ActivityBar.h"
#include "app/window/FileJobs.h"
#include "app/window/Tools.h"
#include "views/canvas/GraphCanvas.h"
#include "views/panels/GraphsPanel.h"
#include "views/panels/MessageBar.h"
#include "views/panels/StartPage.h"

namespace fxlens {
namespace {

void addOpening(Workbench& bench, QMenu& menu, FileJobs& files) {
    QAction* open = menu.addAction(QIcon(":/icons/open.svg"), "&Open…", QKeySequence::Open, [&] {
        for (const QString& path : QFileDialog::getOpenFileNames(&bench, "Open a graph"))
            files.openPath(path);
    });
    open->setIconText("Open");
    bench.toolBar().addAction(open);
    menu.addAction("&Paste a Graph", QKeySequence::Paste, [&] {
        if (const QMimeData* pasted = QApplication::clipboard()->mimeData())
            files.openMime(*pasted);
    });
    QMenu* samples = menu.addMenu("Open a Sa&mple");
    for (const StartPage::Sample& sample : StartPage::samples())
        samples->addAction(sample.title, [&] { files.openSample(sample.file); });

    auto* startPage = new StartPage;
    bench.setStartPage(startPage);
    QObject::connect(startPage, &StartPage::openRequested, open, &QAction::trigger);
    QObject::connect(startPage, &StartPage::sampleRequested, &files, &FileJobs::openSample);
}

void addSaving(Workbench& bench, QMenu& menu, FileJobs& files) {
    bench.needingGraph(menu.addAction("&Save Graph As…", QKeySequence::Save, [&] {
        const QString path = bench.askToSave("Save the graph as it is now", "Text (*.txt)");
        if (!path.isEmpty()) files.saveGraph(path);
    }));
    bench.needingGraph(menu.addAction("&Export Picture…", Qt::CTRL | Qt::Key_E, [&] {
        const QString path = bench.askToSave(
            "Export the picture", "SVG (*.svg);;PNG (*.png);;PDF (*.pdf);;Graphviz (*.dot)");
        if (path.isEmpty()) return;
        if (!bench.canvas().drawing())
            return bench.messages().report("The picture is still being laid out.");
        files.exportPicture(path, bench.canvas().drawing());
    }));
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

void addFileTools(Workbench& bench, FileJobs& files) {
    QMenu& menu = bench.menu(Workbench::Menu::File);
    addOpening(bench, menu, files);
    menu.addSeparator();
    addSaving(bench, menu, files);
    menu.addSeparator();
    bench.needingGraph(menu.addAction("&Close File", Qt::CTRL | Qt::Key_W,
                                      [&] { bench.document().closeShownFile(); }));
    menu.addAction("&Quit", Qt::CTRL | Qt::Key_Q, &bench, &QWidget::close);
    bench.addPanel("Graphs", new GraphsPanel(bench.document()), Workbench::Place::TopLeft);
    reportOn(bench, files);
}

}  // namespace fxlens
