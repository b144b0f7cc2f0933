#include <QDockWidget>
#include <QFileDialog>
#include <QMenu>

#include "app/window/ActivityBar.h"
#include "app/window/LessonWindowController.h"
#include "app/window/Tools.h"
#include "views/chrome/MessageBar.h"
#include "views/chrome/StartPage.h"
#include "views/learn/LearnPanel.h"

namespace fxlens {
namespace {

/// Prose needs the window's height, so the bottom panels end beside it. Rules to edit need all the
/// width that is left.
void makeRoomFor(Workbench& bench, QDockWidget* dock, bool withRules) {
    constexpr int kWidth = 400;
    dock->show();
    dock->raise();
    if (dock->isFloating() || bench.dockWidgetArea(dock) != Qt::LeftDockWidgetArea) return;
    bench.setCorner(Qt::BottomLeftCorner, Qt::LeftDockWidgetArea);
    bench.setCorner(Qt::BottomRightCorner,
                    withRules ? Qt::BottomDockWidgetArea : Qt::RightDockWidgetArea);
    // Queued, to come after the other panels have found their places.
    const auto resize = [&bench, dock] {
        if (dock->width() < kWidth - 60) bench.resizeDocks({dock}, {kWidth}, Qt::Horizontal);
        auto* timeline = bench.findChild<QDockWidget*>("Timeline");
        if (dock->height() < bench.height() * 2 / 3)
            bench.resizeDocks({dock, timeline}, {bench.height() * 4 / 5, bench.height() / 6},
                              Qt::Vertical);
    };
    QMetaObject::invokeMethod(dock, resize, Qt::QueuedConnection);
}

void connectStage(Workbench& bench, LearnPanel* panel, QDockWidget* dock) {
    LessonController* controller = &panel->controller();
    auto* stage = new LessonWindowController(bench, *controller, panel);
    QObject::connect(panel, &LearnPanel::linkFollowed, stage, &LessonWindowController::follow);
    QObject::connect(panel, &LearnPanel::lineRequested, stage, &LessonWindowController::showLine);
    QObject::connect(panel, &LearnPanel::solutionRequested, stage,
                     &LessonWindowController::showSolution);
    // After the stage's work, as a first graph brings back the panels of before.
    QObject::connect(controller, &LessonController::pageOpened, dock, [&bench, dock, controller] {
        makeRoomFor(bench, dock, !controller->rules().isEmpty());
    });
    QObject::connect(controller, &LessonController::courseOpened, dock,
                     [&bench, dock] { makeRoomFor(bench, dock, false); });
    QObject::connect(dock->toggleViewAction(), &QAction::toggled, panel,
                     [&bench, left = bench.corner(Qt::BottomLeftCorner),
                      right = bench.corner(Qt::BottomRightCorner)](bool shown) {
                         if (shown) return;
                         bench.setCorner(Qt::BottomLeftCorner, left);
                         bench.setCorner(Qt::BottomRightCorner, right);
                     });

    QObject::connect(controller, &LessonController::failed, &bench.messages(), &MessageBar::report);
    QObject::connect(&bench, &Workbench::cancelRequested, controller, &LessonController::cancel);
    QObject::connect(controller, &LessonController::busyChanged, panel,
                     [&bench, controller](bool busy) {
                         busy ? bench.activity().progress(controller, "Working on the lesson", -1)
                              : bench.activity().finish(controller);
                     });
}

}  // namespace

void addLearnTools(Workbench& bench) {
    auto* panel = new LearnPanel(bench.document());
    QDockWidget* dock = bench.addPanel("Learn", panel, Workbench::Place::TopLeft);
    dock->hide();
    connectStage(bench, panel, dock);

    QMenu& menu = bench.menu(Workbench::Menu::Help);
    const QAction* lessons =
        menu.addAction("&Lessons", Qt::SHIFT | Qt::Key_F1, panel, [&bench, panel, dock] {
            makeRoomFor(bench, dock, false);
            panel->showContents();
        });
    const QAction* folder = menu.addAction("Open a &Folder of Lessons…", panel, [&bench, panel] {
        const QString path = QFileDialog::getExistingDirectory(&bench, "Open a folder of lessons");
        if (!path.isEmpty()) panel->controller().openCourse(path);
    });
    QAction* check = menu.addAction("Check My A&nswer", Qt::CTRL | Qt::SHIFT | Qt::Key_Return,
                                    &panel->controller(), &LessonController::check);
    check->setEnabled(false);
    QObject::connect(&panel->controller(), &LessonController::pageOpened, check, [check, panel] {
        check->setEnabled(panel->controller().exercise() != nullptr);
    });
    menu.addSeparator();

    const auto* startPage = bench.findChild<StartPage*>();
    QObject::connect(startPage, &StartPage::lessonsRequested, lessons, &QAction::trigger);
    QObject::connect(startPage, &StartPage::lessonFolderRequested, folder, &QAction::trigger);
    QObject::connect(panel, &LearnPanel::folderRequested, folder, &QAction::trigger);
}

}  // namespace fxlens
