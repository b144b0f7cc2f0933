#include <QDockWidget>
#include <QMenu>
#include <QToolBar>

#include "app/window/FileJobs.h"
#include "app/window/Tools.h"
#include "views/canvas/GraphCanvas.h"
#include "views/chrome/MessageBar.h"
#include "views/common/Text.h"
#include "views/profile/ProfilePanel.h"

namespace fxlens {
namespace {

/// The selected GEMM's run and sweep, and then every other GEMM that has been timed.
std::vector<gpu::Report> reportsOf(const Document& document, const ProfileState& selected) {
    std::vector<gpu::Report> reports;
    if (selected.report) reports.push_back(*selected.report);
    for (const auto& [m, report] : selected.sweep) reports.push_back(report);
    for (const RankedGemm& gemm : rankedGemms(document.shown()))
        if (gemm.state->report &&
            (!selected.report || gemm.state->report->node != selected.report->node))
            reports.push_back(*gemm.state->report);
    return reports;
}

void save(FileJobs& files, const QString& path, const std::string& bytes) {
    if (!path.isEmpty()) files.save(path, [bytes] { return bytes; });
}

void addExports(Workbench& bench, FileJobs& files, QMenu& menu, const ProfilePanel& panel) {
    bench.needingGraph(menu.addAction("Export &Timings…", [&] {
        const auto reports = reportsOf(bench.document(), panel.state());
        if (reports.empty()) return bench.messages().report("Nothing has been timed yet.");
        const QString path = bench.askToSave("Export the timings", "JSON (*.json);;CSV (*.csv)");
        const bool csv = path.endsWith(".csv", Qt::CaseInsensitive);
        save(files, path, csv ? reportsCsv(reports) : gpu::reportsJson(reports) + "\n");
    }));
    bench.needingGraph(menu.addAction("Export &Kernel…", [&] {
        const std::string cuda = panel.state().cuda;
        if (cuda.empty()) return bench.messages().report("Profile a GEMM to get its kernel.");
        save(files, bench.askToSave("Export the kernel", "CUDA (*.cu)"), cuda);
    }));
}

/// A workspace with timings opens with them in view.
void showSavedTimings(Document& document, QDockWidget& dock) {
    const auto& profiles = document.shown().profiles;
    if (profiles.empty()) return;
    if (document.selection() == NodeId::None) {
        const std::vector<RankedGemm> ranked = rankedGemms(document.shown());
        document.select(ranked.empty() ? profiles.begin()->first : ranked.front().node);
    }
    dock.show();
    dock.raise();
}

}  // namespace

void addProfileTools(Workbench& bench, FileJobs& files, const Command& gpuWorker) {
    auto* panel = new ProfilePanel(bench.document(), gpuWorker);
    QDockWidget* dock = bench.addPanel("Profile", panel, Workbench::Place::TopRight);
    QObject::connect(&bench, &Workbench::cancelRequested, panel, &ProfilePanel::cancel);
    QObject::connect(&bench.document(), &LiveDocument::restored, dock,
                     [&bench, dock] { showSavedTimings(bench.document(), *dock); });
    QObject::connect(panel, &ProfilePanel::rankingStarted,
                     bench.findChild<QAction*>("colorBySaving"), &QAction::trigger);
    QObject::connect(panel, &ProfilePanel::heard, &bench.canvas(), [&canvas = bench.canvas()] {
        if (canvas.coloring().by == ColorBy::Saving) canvas.colorBy(ColorBy::Saving);
    });

    QMenu& menu = bench.menu(Workbench::Menu::Profile);
    const auto add = [&](const QString& text, const QKeySequence& key,
                         void (ProfilePanel::*start)()) {
        return bench.needingGraph(menu.addAction(text, key, [&bench, dock, panel, start] {
            dock->show();
            dock->raise();
            bench.resizeDocks({dock}, {std::max(dock->height(), bench.height() * 4 / 5)},
                              Qt::Vertical);
            (panel->*start)();
        }));
    };
    QAction* profile = add("&Profile", Qt::Key_F7, &ProfilePanel::profile);
    add("&Sweep M", {}, &ProfilePanel::sweep);
    add("Profile &All", Qt::SHIFT | Qt::Key_F7, &ProfilePanel::profileAll);
    menu.addSeparator();
    addExports(bench, files, menu, *panel);

    profile->setIcon(QIcon(":/icons/profile.svg"));
    profile->setToolTip("Time the selected GEMM and its epilogue on the GPU (F7)");
    bench.toolBar().addSeparator();
    bench.toolBar().addAction(profile);
}

}  // namespace fxlens
