#pragma once

#include <QMainWindow>

#include "app/FileJobs.h"

class QDockWidget;
class QStackedWidget;

namespace fxlens {

class ActivityBar;
class GraphCanvas;
class MessageBar;
class ProfilePanel;
class SearchBox;
class StartPage;
class StepControls;

/// The commands that start the two child processes.
struct Workers {
    Command layout, gpu;

    /// Those of the two programs in `folder`.
    static Workers in(const std::string& folder);
};

/// Puts the panels around one Document, and wires the menus to them.
class MainWindow : public QMainWindow {
    Q_OBJECT

public:
    explicit MainWindow(const Workers& workers);
    ~MainWindow() override;

    LiveDocument& document() { return document_; }
    FileJobs& files() { return files_; }

protected:
    void dragEnterEvent(QDragEnterEvent* event) override;
    void dropEvent(QDropEvent* event) override;

private:
    void createCenter();
    void createDocks();
    QDockWidget* addDock(const QString& title, QWidget* panel, Qt::DockWidgetArea area);
    void createFileMenu(QToolBar& toolBar);
    void createViewMenu();
    void createProfileAction(QMenu& menu, QToolBar& toolBar);
    void createHelpMenu();
    void connectActivities();
    void showGraphOrStart();
    void cancelWork();
    void askToOpen();
    QString askToSave(const QString& title, const QString& filters);

    LiveDocument document_;
    FileJobs files_{document_};
    QStackedWidget* pages_;
    StartPage* startPage_;
    GraphCanvas* canvas_;
    MessageBar* messages_;
    ActivityBar* activity_;
    SearchBox* search_;
    ProfilePanel* profiler_;
    StepControls* steps_ = nullptr;
    QList<QDockWidget*> docks_;
    QDockWidget* profileDock_ = nullptr;
    QList<QAction*> needGraph_;
    QByteArray dockState_;  ///< How the docks stood before the start page hid them.
};

}  // namespace fxlens
