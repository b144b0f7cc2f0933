#include "app/MainWindow.h"

#include <QApplication>
#include <QClipboard>
#include <QDockWidget>
#include <QDropEvent>
#include <QFileDialog>
#include <QMenuBar>
#include <QMessageBox>
#include <QMimeData>
#include <QScreen>
#include <QStackedWidget>
#include <QStatusBar>
#include <QToolBar>
#include <QVBoxLayout>

#include <utility>

#include "app/ActivityBar.h"
#include "app/StepControls.h"
#include "views/canvas/GraphCanvas.h"
#include "views/common/Text.h"
#include "views/panels/Breadcrumb.h"
#include "views/panels/CodePanel.h"
#include "views/panels/GraphsPanel.h"
#include "views/panels/Inspector.h"
#include "views/panels/MatchPanel.h"
#include "views/panels/MessageBar.h"
#include "views/panels/ProblemsPanel.h"
#include "views/panels/ProfilePanel.h"
#include "views/panels/SearchBox.h"
#include "views/panels/StartPage.h"
#include "views/panels/TimelinePanel.h"

namespace fxlens {

Workers Workers::in(const std::string& folder) {
    return {{folder + "/fxlens", "layout-worker"}, {folder + "/fxlens-gpu"}};
}

MainWindow::MainWindow(const Workers& workers)
    : pages_(new QStackedWidget),
      startPage_(new StartPage),
      canvas_(new GraphCanvas(document_, workers.layout)),
      messages_(new MessageBar),
      activity_(new ActivityBar),
      search_(new SearchBox(document_)),
      profiler_(new ProfilePanel(document_, workers.gpu)) {
    setWindowIcon(QIcon(":/icons/fxlens.svg"));
    setAcceptDrops(true);
    resize(QSize(1500, 920).boundedTo(screen()->availableSize()));
    createCenter();
    createDocks();

    QToolBar& toolBar = *addToolBar("Tools");
    toolBar.setObjectName("Tools");
    toolBar.setMovable(false);
    toolBar.setIconSize({18, 18});
    toolBar.setToolButtonStyle(Qt::ToolButtonTextBesideIcon);
    createFileMenu(toolBar);
    createViewMenu();
    toolBar.addSeparator();
    QMenu& debugMenu = *menuBar()->addMenu("&Debug");
    steps_ = new StepControls(document_, debugMenu, toolBar);
    createProfileAction(debugMenu, toolBar);
    toolBar.addSeparator();
    toolBar.addWidget(search_);
    createHelpMenu();

    connectActivities();
    document_.watch(this, {}, [this] { showGraphOrStart(); });
    showGraphOrStart();
}

// The panels refer to the document, so they go first.
MainWindow::~MainWindow() {
    document_.disconnect();
    qDeleteAll(docks_);
    delete takeCentralWidget();
}

void MainWindow::createCenter() {
    const auto column = [](QWidget* top, QWidget* rest) {
        auto* widget = new QWidget;
        auto* layout = new QVBoxLayout(widget);
        layout->setContentsMargins({});
        layout->setSpacing(0);
        layout->addWidget(top);
        layout->addWidget(rest, 1);
        return widget;
    };
    startPage_->setMinimumSize(1, 1);  // else it would also hold the canvas to its size
    pages_->addWidget(startPage_);
    pages_->addWidget(column(new Breadcrumb(document_), canvas_));
    setCentralWidget(column(messages_, pages_));
    connect(startPage_, &StartPage::openRequested, this, &MainWindow::askToOpen);
    connect(startPage_, &StartPage::sampleRequested, &files_, &FileJobs::openSample);
    connect(search_, &SearchBox::dismissed, this, [this] { canvas_->setFocus(); });
}

void MainWindow::createDocks() {
    setTabPosition(Qt::AllDockWidgetAreas, QTabWidget::North);
    setCorner(Qt::BottomRightCorner, Qt::RightDockWidgetArea);
    QDockWidget* graphs = addDock("Graphs", new GraphsPanel(document_), Qt::LeftDockWidgetArea);
    QDockWidget* timeline =
        addDock("Timeline", new TimelinePanel(document_), Qt::LeftDockWidgetArea);
    QDockWidget* node = addDock("Node", new Inspector(document_), Qt::RightDockWidgetArea);
    QDockWidget* match = addDock("Match", new MatchPanel(document_), Qt::RightDockWidgetArea);
    profileDock_ = addDock("Profile", profiler_, Qt::RightDockWidgetArea);
    QDockWidget* code = addDock("Code", new CodePanel(document_), Qt::BottomDockWidgetArea);
    auto* problemsPanel = new ProblemsPanel(document_);
    QDockWidget* problems = addDock("Problems", problemsPanel, Qt::BottomDockWidgetArea);
    tabifyDockWidget(node, profileDock_);
    tabifyDockWidget(code, problems);
    node->raise();
    code->raise();
    resizeDocks({graphs, node}, {260, 390}, Qt::Horizontal);
    resizeDocks({graphs, timeline, node, match, code}, {180, 460, 470, 380, 190}, Qt::Vertical);

    connect(problemsPanel, &ProblemsPanel::counted, problems, [problems](int count) {
        problems->setWindowTitle(count == 0 ? "Problems" : QString("Problems (%1)").arg(count));
    });
    connect(&files_, &FileJobs::opened, problems, [problems, problemsPanel] {
        if (problemsPanel->model()->rowCount() == 0) return;
        problems->show();
        problems->raise();
    });
}

QDockWidget* MainWindow::addDock(const QString& title, QWidget* panel, Qt::DockWidgetArea area) {
    auto* dock = new QDockWidget(title);
    dock->setObjectName(title);
    dock->setWidget(panel);
    addDockWidget(area, dock);
    docks_ << dock;
    return dock;
}

void MainWindow::createFileMenu(QToolBar& toolBar) {
    QMenu* menu = menuBar()->addMenu("&File");
    toolBar.addAction(menu->addAction(QIcon(":/icons/open.svg"), "&Open…", QKeySequence::Open, this,
                                      &MainWindow::askToOpen));
    toolBar.actions().back()->setIconText("Open");
    menu->addAction("&Paste a Graph", QKeySequence::Paste, this, [this] {
        if (const QMimeData* pasted = QApplication::clipboard()->mimeData())
            files_.openMime(*pasted);
    });
    QMenu* samples = menu->addMenu("Open a Sa&mple");
    for (const StartPage::Sample& sample : StartPage::samples())
        samples->addAction(sample.title, this, [this, &sample] { files_.openSample(sample.file); });
    menu->addSeparator();
    needGraph_ << menu->addAction("&Save Graph As…", QKeySequence::Save, this, [this] {
        const QString path = askToSave("Save the graph as it is now", "Text (*.txt)");
        if (!path.isEmpty()) files_.saveGraph(path);
    });
    needGraph_ << menu->addAction("&Export Picture…", Qt::CTRL | Qt::Key_E, this, [this] {
        const QString path = askToSave("Export the picture",
                                       "SVG (*.svg);;PNG (*.png);;PDF (*.pdf);;Graphviz (*.dot)");
        if (path.isEmpty()) return;
        if (!canvas_->drawing()) return messages_->report("The picture is still being laid out.");
        files_.exportPicture(path, canvas_->drawing());
    });
    menu->addSeparator();
    needGraph_ << menu->addAction("&Close File", Qt::CTRL | Qt::Key_W, this,
                                  [this] { document_.closeShownFile(); });
    menu->addAction("&Quit", Qt::CTRL | Qt::Key_Q, this, &QWidget::close);
}

void MainWindow::createViewMenu() {
    QMenu* menu = menuBar()->addMenu("&View");
    needGraph_ << menu->addAction("&Find", QKeySequence::Find, this, [this] {
        search_->setFocus();
        search_->selectAll();
    });
    needGraph_ << menu->addAction("Find &Next", Qt::Key_F3, this,
                                  [this] { document_.revealFound(true); });
    menu->addSeparator();
    // The keys after a tab belong to the canvas, so that they stay free for typing elsewhere.
    needGraph_ << menu->addAction("Zoom &In\t+", this, [this] { canvas_->zoomBy(1.25); })
               << menu->addAction("Zoom &Out\t-", this, [this] { canvas_->zoomBy(0.8); })
               << menu->addAction("&Actual Size\t0", this,
                                  [this] { canvas_->zoomBy(1 / canvas_->zoom()); })
               << menu->addAction("Fi&t\tSpace", canvas_, &ZoomView::fit)
               << menu->addAction("&Enter Subgraph\tReturn", this,
                                  [this] { document_.enter(document_.selection()); })
               << menu->addAction("&Leave Subgraph\tBackspace", this,
                                  [this] { document_.leaveSubgraph(); });
    menu->addSeparator();
    for (QDockWidget* dock : docks_) menu->addAction(dock->toggleViewAction());
}

void MainWindow::createProfileAction(QMenu& menu, QToolBar& toolBar) {
    menu.addSeparator();
    toolBar.addSeparator();
    QAction* profile =
        menu.addAction(QIcon(":/icons/profile.svg"), "P&rofile", Qt::Key_F7, this, [this] {
            profileDock_->show();
            profileDock_->raise();
            resizeDocks({profileDock_}, {std::max(profileDock_->height(), height() * 3 / 4)},
                        Qt::Vertical);
            profiler_->profile();
        });
    profile->setToolTip("Time the selected flex_gemm node on the GPU (F7)");
    toolBar.addAction(profile);
    needGraph_ << profile;
    menu.addAction("C&ancel", Qt::Key_Escape, this, &MainWindow::cancelWork);
}

void MainWindow::createHelpMenu() {
    menuBar()->addMenu("&Help")->addAction("&About", this, [this] {
        QMessageBox::about(this, "About fxlens",
                           "fxlens " + QApplication::applicationVersion() +
                               "\nA debugger for PyTorch FX graph rewrites.");
    });
}

void MainWindow::connectActivities() {
    statusBar()->addPermanentWidget(activity_);
    activity_->hide();
    const auto announce = [this](const QString& message) {
        statusBar()->showMessage(message, 8000);
    };
    connect(activity_, &ActivityBar::cancelRequested, this, &MainWindow::cancelWork);
    connect(&files_, &FileJobs::progressed, this, [this](const QString& doing, double fraction) {
        activity_->progress(&files_, doing, fraction);
    });
    connect(&files_, &FileJobs::busyChanged, this, [this](bool busy) {
        if (!busy) activity_->finish(&files_);
    });
    connect(&files_, &FileJobs::failed, messages_, &MessageBar::report);
    connect(&files_, &FileJobs::saved, this, announce);
    connect(&files_, &FileJobs::opened, this, [this] { canvas_->setFocus(); });
    connect(canvas_, &GraphCanvas::layoutProgressed, this,
            [this](double fraction) { activity_->progress(canvas_, "Laying out", fraction); });
    connect(canvas_, &GraphCanvas::layoutEnded, this, [this](const QString& problem) {
        activity_->finish(canvas_);
        if (!problem.isEmpty()) messages_->report(problem);
    });
    connect(steps_, &StepControls::running, this,
            [this](const QString& doing) { activity_->progress(steps_, doing, -1); });
    connect(steps_, &StepControls::stopped, this, [this, announce](const QString& summary) {
        activity_->finish(steps_);
        announce(summary);
    });
}

void MainWindow::showGraphOrStart() {
    const bool empty = document_.isEmpty();
    setWindowTitle(empty ? "fxlens"
                         : QFileInfo(toQt(document_.shownFile().path)).fileName() + " – fxlens");
    pages_->setCurrentIndex(empty ? 0 : 1);
    search_->setEnabled(!empty);
    for (QAction* action : needGraph_) action->setEnabled(!empty);
    if (empty) {
        dockState_ = saveState();
        for (QDockWidget* dock : docks_) dock->hide();
    } else if (!dockState_.isEmpty()) {
        restoreState(std::exchange(dockState_, {}));
    }
}

void MainWindow::cancelWork() {
    messages_->dismiss();
    files_.cancel();
    canvas_->cancelLayout();
    steps_->stop();
    profiler_->cancel();
}

void MainWindow::askToOpen() {
    for (const QString& path : QFileDialog::getOpenFileNames(this, "Open a graph"))
        files_.openPath(path);
}

QString MainWindow::askToSave(const QString& title, const QString& filters) {
    QFileDialog dialog(this, title, {}, filters);
    dialog.setAcceptMode(QFileDialog::AcceptSave);
    const auto useSuffixOf = [&dialog](const QString& filter) {
        dialog.setDefaultSuffix(filter.section("*.", 1).chopped(1));
    };
    useSuffixOf(dialog.nameFilters().front());
    connect(&dialog, &QFileDialog::filterSelected, this, useSuffixOf);
    return dialog.exec() == QDialog::Accepted ? dialog.selectedFiles().value(0) : QString();
}

void MainWindow::dragEnterEvent(QDragEnterEvent* event) {
    const bool fromOutside = event->source() == nullptr;
    if (fromOutside && (event->mimeData()->hasUrls() || event->mimeData()->hasText())) {
        event->setDropAction(Qt::CopyAction);
        event->accept();
    }
}

void MainWindow::dropEvent(QDropEvent* event) {
    files_.openMime(*event->mimeData());
    event->setDropAction(Qt::CopyAction);
    event->accept();
}

}  // namespace fxlens
