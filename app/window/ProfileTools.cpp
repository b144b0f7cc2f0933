#include <QDockWidget>
#include <QMenu>
#include <QSettings>
#include <QToolBar>
#include <algorithm>

#include "app/window/FileJobs.h"
#include "app/window/Tools.h"
#include "core/document/services/ProfilableGemms.h"
#include "views/canvas/GraphCanvas.h"
#include "views/chrome/MessageBar.h"
#include "views/common/Text.h"
#include "views/profile/ProfilePanel.h"

namespace fxlens {
namespace {

/// A setting, as the layout that lacks these panels outlasts the session too.
constexpr const char* kSetAsideSetting = "window/setAsideForProfile";

void save(FileJobs& files, const QString& path, const std::string& bytes) {
    if (!path.isEmpty()) files.save(path, [bytes](const Progress&) { return bytes; });
}

void addExports(Workbench& bench, FileJobs& files, QMenu& menu, const ProfilePanel& panel) {
    bench.addGraphCommand(menu, "export-timings", "Export &Timings…", {}, [&] {
        const auto reports = reportsOf(bench.document().shown(), panel.state());
        if (reports.empty()) return bench.messages().report("Nothing has been timed yet.");
        const QString path = bench.askToSave("Export the timings", "JSON (*.json);;CSV (*.csv)");
        const bool csv = path.endsWith(".csv", Qt::CaseInsensitive);
        save(files, path, csv ? reportsCsv(reports) : gpu::reportsJson(reports) + "\n");
    });
    bench.addGraphCommand(menu, "export-kernel", "Export &Kernel…", {}, [&] {
        const std::string cuda = panel.state().cuda;
        if (cuda.empty()) return bench.messages().report("Profile a GEMM to get its kernel.");
        save(files, bench.askToSave("Export the kernel", "CUDA (*.cu)"), cuda);
    });
}

/// Hides the panels above and below it, and makes room for the table.
void takeColumn(Workbench& bench) {
    QDockWidget* own = &bench.dock("Profile");
    if (own->isFloating()) return;
    const Qt::DockWidgetArea area = bench.dockWidgetArea(own);
    if (area != Qt::LeftDockWidgetArea && area != Qt::RightDockWidgetArea) return;
    QStringList setAside = QSettings().value(kSetAsideSetting).toStringList();
    const QList<QDockWidget*> tabs = bench.tabifiedDockWidgets(own);
    for (QDockWidget* dock : bench.findChildren<QDockWidget*>()) {
        if (dock == own || tabs.contains(dock) || dock->isHidden() || dock->isFloating() ||
            bench.dockWidgetArea(dock) != area)
            continue;
        setAside << dock->objectName();
        dock->hide();
    }
    setAside.removeDuplicates();
    QSettings().setValue(kSetAsideSetting, setAside);
    const int wanted = std::min(own->fontMetrics().height() * 36, bench.width() * 42 / 100);
    if (own->width() < wanted) bench.resizeDocks({own}, {wanted}, Qt::Horizontal);
}

void giveColumnBack(Workbench& bench) {
    const QStringList setAside = QSettings().value(kSetAsideSetting).toStringList();
    if (setAside.isEmpty()) return;
    QSettings().remove(kSetAsideSetting);
    for (QDockWidget* dock : bench.findChildren<QDockWidget*>())
        if (setAside.contains(dock->objectName())) dock->show();
}

/// While the panel is in front, the window is about profiling and not about the next match.
void followVisibility(Workbench& bench, QDockWidget& dock, ProfilePanel& panel) {
    const auto follow = [&bench, &panel] {
        if (!bench.isVisible() || bench.document().isEmpty()) return;
        bench.canvas().offerNextMatch(!panel.isVisible());
        panel.isVisible() ? takeColumn(bench) : giveColumnBack(bench);
    };
    QObject::connect(&dock, &QDockWidget::visibilityChanged, &panel, follow, Qt::QueuedConnection);
}

/// A workspace with timings opens with them in view.
void showSavedTimings(Workbench& bench) {
    Document& document = bench.document();
    const auto& profiles = document.shown().profiles;
    if (profiles.empty()) return;
    if (document.selection() == NodeId::None) {
        const std::map<NodeId, double> savings = savingsByNode(document.shown());
        document.reveal(savings.empty()
                            ? profiles.begin()->first
                            : std::ranges::max_element(savings, {}, [](const auto& each) {
                                  return each.second;
                              })->first);
    }
    bench.raisePanel("Profile");
}

}  // namespace

void addProfileTools(Workbench& bench, FileJobs& files, const Command& gpuWorker) {
    auto* panel = new ProfilePanel(bench.document(), gpuWorker);
    followVisibility(bench, *bench.addPanel("Profile", panel, Workbench::Place::TopRight), *panel);
    QObject::connect(&bench, &Workbench::cancelRequested, panel, &ProfilePanel::cancel);
    QObject::connect(&bench.document(), &LiveDocument::restored, panel,
                     [&bench] { showSavedTimings(bench); });
    QObject::connect(panel, &ProfilePanel::rankingStarted, &bench,
                     [&bench] { bench.runCommand("color-saving"); });
    QObject::connect(panel, &ProfilePanel::failed, &bench.messages(), &MessageBar::report);
    QObject::connect(panel, &ProfilePanel::announced, &bench, &Workbench::announce);
    QObject::connect(panel, &ProfilePanel::regionChanged, &bench.canvas(),
                     &GraphCanvas::markRegion);
    QObject::connect(panel, &ProfilePanel::heard, &bench.canvas(), [&canvas = bench.canvas()] {
        if (canvas.coloring().by == ColorBy::Saving) canvas.colorBy(ColorBy::Saving);
    });

    QMenu& menu = bench.menu(Workbench::Menu::Profile);
    const auto add = [&](const char* name, const QString& text, const QKeySequence& key,
                         void (ProfilePanel::*start)()) {
        return bench.addGraphCommand(menu, name, text, key, [&bench, panel, start] {
            bench.raisePanel("Profile");
            (panel->*start)();
        });
    };
    QAction* profile = add("profile", "&Profile", Qt::Key_F7, &ProfilePanel::profile);
    add("sweep", "&Sweep M", {}, &ProfilePanel::sweep);
    add("profile-all", "Profile &All", Qt::SHIFT | Qt::Key_F7, &ProfilePanel::profileAll);
    add("measure-in-model", "&Measure in the Model…", {}, &ProfilePanel::measureInModel);
    menu.addSeparator();
    add("copy-as-pytorch", "&Copy as PyTorch", {}, &ProfilePanel::copyAsPyTorch);
    addExports(bench, files, menu, *panel);

    profile->setIcon(QIcon(":/icons/profile.svg"));
    profile->setToolTip("Time the selected GEMM and its epilogue on the GPU (F7)");
    bench.toolBar().addSeparator();
    bench.toolBar().addAction(profile);
}

}  // namespace fxlens
