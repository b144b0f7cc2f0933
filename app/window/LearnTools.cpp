#include <QDockWidget>
#include <QFileDialog>
#include <QMenu>

#include "app/window/LessonWindowController.h"
#include "app/window/Tools.h"
#include "views/chrome/MessageBar.h"
#include "views/learn/LearnPanel.h"

namespace fxlens {
namespace {

/// Prose needs the window's height, so the bottom panels end beside it. Rules to edit need all the
/// width that is left.
void makeRoomFor(Workbench& bench, QDockWidget* dock, bool withRules) {
    constexpr int kWidth = 400;
    bench.raisePanel("Learn");
    if (dock->isFloating() || bench.dockWidgetArea(dock) != Qt::LeftDockWidgetArea) return;
    bench.setCorner(Qt::BottomLeftCorner, Qt::LeftDockWidgetArea);
    bench.setCorner(Qt::BottomRightCorner,
                    withRules ? Qt::BottomDockWidgetArea : Qt::RightDockWidgetArea);
    // Queued, to come after the other panels have found their places.
    const auto resize = [&bench, dock] {
        if (dock->width() < kWidth - 60) bench.resizeDocks({dock}, {kWidth}, Qt::Horizontal);
        if (dock->height() < bench.height() * 2 / 3)
            bench.resizeDocks({dock, &bench.dock("Timeline")},
                              {bench.height() * 4 / 5, bench.height() / 6}, Qt::Vertical);
    };
    QMetaObject::invokeMethod(dock, resize, Qt::QueuedConnection);
}

void connectLessons(Workbench& bench, LearnPanel* panel, QDockWidget* dock,
                    LessonWindowController* window) {
    LessonController* controller = &panel->controller();
    QObject::connect(panel, &LearnPanel::linkFollowed, window, &LessonWindowController::follow);
    QObject::connect(panel, &LearnPanel::lineRequested, window, &LessonWindowController::showLine);
    QObject::connect(panel, &LearnPanel::solutionRequested, window,
                     &LessonWindowController::showSolution);
    QObject::connect(window, &LessonWindowController::pageShown, dock, [&bench, dock, controller] {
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
    bench.track(controller->jobs(), "Working on the lesson");
}

}  // namespace

LessonController& addLearnTools(Workbench& bench, RuleController& rules, RuleEditor& editor) {
    auto* panel = new LearnPanel(bench.document());
    QDockWidget* dock = bench.addPanel("Learn", panel, Workbench::Place::TopLeft);
    dock->hide();
    connectLessons(bench, panel, dock,
                   new LessonWindowController(bench, panel->controller(), rules, editor, panel));

    QMenu& menu = bench.menu(Workbench::Menu::Help);

    bench.addCommand(menu, "lessons", "&Lessons", Qt::SHIFT | Qt::Key_F1, [&bench, panel, dock] {
        makeRoomFor(bench, dock, false);
        panel->showContents();
    });
    const QAction* folder =
        bench.addCommand(menu, "open-lessons", "Open a &Folder of Lessons…", {}, [&bench, panel] {
            const QString path =
                QFileDialog::getExistingDirectory(&bench, "Open a folder of lessons");
            if (!path.isEmpty()) panel->controller().openCourse(path);
        });
    QAction* check = bench.addCommand(menu, "check-answer", "Check My A&nswer",
                                      Qt::CTRL | Qt::SHIFT | Qt::Key_Return,
                                      [panel] { panel->controller().check(); });
    check->setEnabled(false);
    QObject::connect(&panel->controller(), &LessonController::pageOpened, check, [check, panel] {
        check->setEnabled(panel->controller().exercise() != nullptr);
    });
    menu.addSeparator();

    QObject::connect(panel, &LearnPanel::folderRequested, folder, &QAction::trigger);
    return panel->controller();
}

}  // namespace fxlens
