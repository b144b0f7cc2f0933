#include "app/window/Workbench.h"

#include <QDockWidget>
#include <QFileDialog>
#include <QMenuBar>
#include <QScreen>
#include <QStackedWidget>
#include <QStatusBar>
#include <QToolBar>
#include <QVBoxLayout>
#include <algorithm>
#include <stdexcept>
#include <utility>

#include "app/window/ActivityBar.h"
#include "views/canvas/GraphCanvas.h"
#include "views/chrome/Breadcrumb.h"
#include "views/chrome/MessageBar.h"
#include "views/common/BackgroundJobs.h"
#include "views/common/Text.h"

namespace fxlens {
namespace {

QWidget* column(QWidget* top, QWidget* rest) {
    auto* widget = new QWidget;
    auto* layout = new QVBoxLayout(widget);
    layout->setContentsMargins({});
    layout->setSpacing(0);
    layout->addWidget(top);
    layout->addWidget(rest, 1);
    return widget;
}

Qt::DockWidgetArea areaOf(Workbench::Place place) {
    using enum Workbench::Place;
    if (place == Bottom) return Qt::BottomDockWidgetArea;
    return place == TopLeft || place == BottomLeft ? Qt::LeftDockWidgetArea
                                                   : Qt::RightDockWidgetArea;
}

/// Qt only moves a dock behind another tab off the screen, where its panel would keep itself
/// up to date for nobody.
void hideWhileCovered(QDockWidget& dock, QWidget& panel) {
    QSizePolicy policy = panel.sizePolicy();
    policy.setRetainSizeWhenHidden(true);
    panel.setSizePolicy(policy);
    panel.hide();
    QObject::connect(&dock, &QDockWidget::visibilityChanged, &panel, [&dock, &panel](bool seen) {
        if (seen || !dock.window()->isMinimized()) panel.setVisible(seen);
    });
}

}  // namespace

Workbench::Workbench(const Command& layoutWorker)
    : pages_(new QStackedWidget),
      canvas_(new GraphCanvas(document_, layoutWorker)),
      messages_(new MessageBar),
      activity_(new ActivityBar),
      toolBar_(addToolBar("Tools")),
      canvasBar_(new QToolBar) {
    const QSize room = screen()->availableSize();
    resize((room * 0.86).expandedTo({1280, 800}).boundedTo({1920, 1200}).boundedTo(room));
    canvasBar_->setIconSize({16, 16});
    canvasBar_->layout()->setContentsMargins({});
    auto* header = new QWidget;
    auto* row = new QHBoxLayout(header);
    row->setContentsMargins({});
    row->addWidget(new Breadcrumb(document_), 1);
    row->addWidget(canvasBar_, 0, Qt::AlignTop);
    auto* line = new QFrame;
    line->setFrameStyle(QFrame::StyledPanel);
    line->setFixedHeight(1);
    pages_->addWidget(column(header, column(line, canvas_)));
    setCentralWidget(column(messages_, pages_));
    setTabPosition(Qt::AllDockWidgetAreas, QTabWidget::North);
    setCorner(Qt::BottomRightCorner, Qt::RightDockWidgetArea);
    for (const char* title : {"&File", "&Edit", "&View", "&Debug", "&Rules", "&Profile", "&Help"})
        menus_ << menuBar()->addMenu(title);
    toolBar_->setObjectName("Tools");
    toolBar_->setMovable(false);
    toolBar_->setIconSize({18, 18});
    toolBar_->setToolButtonStyle(Qt::ToolButtonTextBesideIcon);

    statusBar()->setSizeGripEnabled(false);
    statusBar()->addPermanentWidget(activity_);
    activity_->hide();
    connect(activity_, &ActivityBar::cancelRequested, this, &Workbench::cancelRequested);
    connect(this, &Workbench::cancelRequested, messages_, &MessageBar::dismiss);
    connect(this, &Workbench::cancelRequested, canvas_, &GraphCanvas::cancelLayout);
    connect(canvas_, &GraphCanvas::layoutProgressed, this,
            [this](double fraction) { activity_->progress(canvas_, "Laying out", fraction); });
    connect(canvas_, &GraphCanvas::layoutEnded, this, [this](const QString& problem) {
        activity_->finish(canvas_);
        if (!problem.isEmpty()) messages_->report(problem);
    });
}

// The panels refer to the document, so they go first.
Workbench::~Workbench() {
    document_.disconnect();
    for (QDockWidget* dock : docks_) dock->disconnect(this);
    qDeleteAll(docks_);
    delete takeCentralWidget();
}

QDockWidget* Workbench::addPanel(const QString& title, QWidget* panel, Place place) {
    auto* dock = new QDockWidget(title);
    dock->setObjectName(title);
    dock->setWidget(panel);
    hideWhileCovered(*dock, *panel);
    addDockWidget(areaOf(place), dock);
    docks_ << dock;
    if (firstDocks_.contains(place))
        tabifyDockWidget(firstDocks_[place], dock);
    else
        firstDocks_[place] = dock;
    connect(dock, &QDockWidget::visibilityChanged, this, &Workbench::dropRedundantTitles,
            Qt::QueuedConnection);
    return dock;
}

QDockWidget& Workbench::dock(const QString& title) const {
    const auto found = std::ranges::find(docks_, title, &QObject::objectName);
    if (found == docks_.end()) throw std::out_of_range("there is no panel " + title.toStdString());
    return **found;
}

void Workbench::raisePanel(const QString& title, double share) {
    QDockWidget* chosen = &dock(title);
    chosen->show();
    chosen->raise();
    if (const auto wanted = static_cast<int>(share * height()); chosen->height() < wanted)
        resizeDocks({chosen}, {wanted}, Qt::Vertical);
}

void Workbench::present(const QString& title) {
    raisePanel(title, dockWidgetArea(&dock(title)) == Qt::BottomDockWidgetArea ? 0.4 : 0);
    dock(title).widget()->setFocus();
}

QAction* Workbench::addCommand(QMenu& menu, const QString& name, const QString& text,
                               const QKeySequence& key, const std::function<void()>& act) {
    if (commands_.contains(name))
        throw std::logic_error("two commands are named " + name.toStdString());
    return commands_[name] = menu.addAction(text, key, this, act);
}

QAction* Workbench::addGraphCommand(QMenu& menu, const QString& name, const QString& text,
                                    const QKeySequence& key, const std::function<void()>& act) {
    return needingGraph(addCommand(menu, name, text, key, act));
}

void Workbench::runCommand(const QString& name) {
    QAction& action = command(name);
    if (action.isEnabled()) return action.trigger();
    announce(action.text().remove('&') + " has nothing to do now.");
}

void Workbench::track(BackgroundJobs& jobs, const QString& doing) {
    connect(this, &Workbench::cancelRequested, &jobs, &BackgroundJobs::cancel);
    connect(&jobs, &BackgroundJobs::busyChanged, this, [this, &jobs, doing](bool busy) {
        busy ? activity_->progress(&jobs, doing, -1) : activity_->finish(&jobs);
    });
}

void Workbench::setStartPage(QWidget* page) {
    page->setMinimumSize(1, 1);  // else it would also hold the canvas to its size
    pages_->addWidget(page);
}

void Workbench::addAboveCanvas(QWidget* bar) {
    static_cast<QVBoxLayout*>(pages_->widget(0)->layout())->insertWidget(1, bar);
}

QAction* Workbench::needingGraph(QAction* action) {
    needGraph_ << action;
    return action;
}

void Workbench::announce(const QString& text) { statusBar()->showMessage(text, 8000); }

QString Workbench::askToSave(const QString& title, const QString& filters) {
    QFileDialog dialog(this, title, {}, filters);
    dialog.setAcceptMode(QFileDialog::AcceptSave);
    const auto useSuffixOf = [&dialog](const QString& filter) {
        dialog.setDefaultSuffix(filter.section("*.", 1).chopped(1));
    };
    useSuffixOf(dialog.nameFilters().front());
    connect(&dialog, &QFileDialog::filterSelected, this, useSuffixOf);
    return dialog.exec() == QDialog::Accepted ? dialog.selectedFiles().value(0) : QString();
}

QByteArray Workbench::panelLayout() const {
    return dockState_.isEmpty() ? saveState() : dockState_;
}

void Workbench::setPanelLayout(const QByteArray& layout) {
    if (dockState_.isEmpty())
        restoreState(layout);
    else
        dockState_ = layout;
}

void Workbench::finishLayout(bool awaited) {
    using enum Place;
    awaited_ = awaited;
    for (const Place place : {BottomLeft, BottomRight}) {
        // Adding a group again moves it to the end of its side, whichever tool came first.
        QDockWidget* first = firstDocks_[place];
        const QList<QDockWidget*> tabs = tabifiedDockWidgets(first);
        addDockWidget(areaOf(place), first);
        for (QDockWidget* tab : tabs) tabifyDockWidget(first, tab);
    }
    for (QDockWidget* first : firstDocks_) first->raise();
    resizeDocks({firstDocks_[TopLeft], firstDocks_[TopRight]},
                {std::max(260, width() * 17 / 100), std::max(340, width() * 25 / 100)},
                Qt::Horizontal);
    const int tall = std::max(height(), 800);
    resizeDocks(firstDocks_.values(), {tall / 5, tall / 2, tall / 2, tall * 2 / 5, tall / 5},
                Qt::Vertical);

    firstLayout_ = saveState();

    menu(Menu::View).addSeparator();
    QMenu* panels = menu(Menu::View).addMenu("&Panels");
    for (QDockWidget* dock : docks_) panels->addAction(dock->toggleViewAction());
    panels->addSeparator();
    addCommand(*panels, "reset-layout", "&Reset the Layout", {},
               [this] { setPanelLayout(firstLayout_); });
    menu(Menu::Debug).addSeparator();
    addCommand(menu(Menu::Debug), "cancel", "C&ancel", Qt::Key_Escape,
               [this] { emit cancelRequested(); });
    document_.watch(this, {}, [this] { showGraphOrStart(); });
    showGraphOrStart();
}

void Workbench::stopAwaiting() {
    if (std::exchange(awaited_, false)) showGraphOrStart();
}

void Workbench::showGraphOrStart() {
    const bool empty = document_.isEmpty();
    setWindowTitle(empty ? "fxlens"
                         : QFileInfo(toQt(document_.shownFile().path)).fileName() + " – fxlens");
    awaited_ = awaited_ && empty;
    pages_->setCurrentIndex(empty && !awaited_ ? 1 : 0);
    for (QDockWidget* dock : docks_) dock->setEnabled(!awaited_);
    for (QAction* action : needGraph_) action->setEnabled(!empty);
    if (awaited_) return;
    if (empty) {
        dockState_ = panelLayout();
        for (QDockWidget* dock : docks_) dock->hide();
    } else if (!dockState_.isEmpty()) {
        if (!restoreState(std::exchange(dockState_, {}))) restoreState(firstLayout_);
    }
}

/// A tab already names its panel, so there the title bar shrinks to a grip for dragging.
void Workbench::dropRedundantTitles() {
    for (QDockWidget* dock : docks_) {
        const bool tabbed = std::ranges::any_of(tabifiedDockWidgets(dock), &QWidget::isVisible);
        if (tabbed == (dock->titleBarWidget() != nullptr)) continue;
        QWidget* former = dock->titleBarWidget();
        QFrame* grip = tabbed ? new QFrame : nullptr;
        if (grip) {
            grip->setFrameShape(QFrame::HLine);
            grip->setForegroundRole(QPalette::Window);
            grip->setCursor(Qt::OpenHandCursor);
        }
        dock->setTitleBarWidget(grip);
        delete former;
    }
}

}  // namespace fxlens
