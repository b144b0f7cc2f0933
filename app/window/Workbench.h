#pragma once

#include <QMainWindow>

#include <functional>
#include <map>

#include "views/common/LiveDocument.h"

class QDockWidget;
class QStackedWidget;

namespace fxlens {

class ActivityBar;
class BackgroundJobs;
class GraphCanvas;
class MessageBar;

/// The window's frame: one Document, its canvas, and the places where each tool puts its panels,
/// its actions and its messages.
class Workbench : public QMainWindow {
    Q_OBJECT

public:
    enum class Menu : std::uint8_t { File, Editing, View, Debug, Rules, Profile, Help };
    /// The panels of one place are tabs, with the first one on top.
    enum class Place : std::uint8_t { TopLeft, BottomLeft, TopRight, BottomRight, Bottom };

    explicit Workbench(const Command& layoutWorker);
    ~Workbench() override;

    LiveDocument& document() { return document_; }
    GraphCanvas& canvas() { return *canvas_; }
    MessageBar& messages() { return *messages_; }
    ActivityBar& activity() { return *activity_; }
    QMenu& menu(Menu which) { return *menus_[static_cast<int>(which)]; }
    QToolBar& toolBar() { return *toolBar_; }

    QDockWidget* addPanel(const QString& title, QWidget* panel, Place place);
    /// By the title that the panel was added with. Throws std::out_of_range.
    QDockWidget& dock(const QString& title) const;
    /// Brings a panel to the front, at least `share` of the window high.
    void raisePanel(const QString& title, double share = 0);
    /// The same, with the focus and room to work in.
    void present(const QString& title);

    /// Adds a command to a menu. Code and lessons know it by `name`, whatever its text and keys.
    QAction* addCommand(QMenu& menu, const QString& name, const QString& text,
                        const QKeySequence& key, const std::function<void()>& act);
    /// One that is enabled only while a graph is open.
    QAction* addGraphCommand(QMenu& menu, const QString& name, const QString& text,
                             const QKeySequence& key, const std::function<void()>& act);
    /// Throws std::out_of_range.
    QAction& command(const QString& name) const { return *commands_.at(name); }
    /// Says so if the command has nothing to do now.
    void runCommand(const QString& name);

    /// Shows `doing` in the status bar while the jobs are busy, and lets the user cancel them.
    void track(BackgroundJobs& jobs, const QString& doing);

    /// What is shown while no graph is open.
    void setStartPage(QWidget* page);
    /// Enables the action only while a graph is open.
    QAction* needingGraph(QAction* action);
    /// A passing word in the status bar. Errors go to `messages`.
    void announce(const QString& text);
    /// `filters` as for QFileDialog. Empty if the user cancels.
    QString askToSave(const QString& title, const QString& filters);
    /// The buttons beside the breadcrumb.
    QToolBar& canvasBar() { return *canvasBar_; }
    /// Puts a bar between the breadcrumb and the canvas.
    void addAboveCanvas(QWidget* bar);
    /// Where the panels stand while a graph is open, in the form of `saveState`.
    QByteArray panelLayout() const;
    void setPanelLayout(const QByteArray& layout);

signals:
    void cancelRequested();

protected:
    /// Call it once, when all tools are in. While a graph is `awaited`, the start page stays away.
    void finishLayout(bool awaited);
    void stopAwaiting();

private:
    void showGraphOrStart();
    void dropRedundantTitles();

    LiveDocument document_;
    QStackedWidget* pages_;
    GraphCanvas* canvas_;
    MessageBar* messages_;
    ActivityBar* activity_;
    QToolBar *toolBar_, *canvasBar_;
    QList<QMenu*> menus_;
    QList<QDockWidget*> docks_;
    QMap<Place, QDockWidget*> firstDocks_;
    std::map<QString, QAction*> commands_;
    QList<QAction*> needGraph_;
    QByteArray dockState_;  ///< How the docks stood before the start page hid them.
    QByteArray firstLayout_;
    bool awaited_ = false;
};

}  // namespace fxlens
