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

/// A workspace with timings opens with them in view.
void showSavedTimings(Workbench& bench) {
    Document& document = bench.document();
    const auto& profiles = document.shown().profiles;
    if (profiles.empty()) return;
    if (document.selection() == NodeId::None) {
        const std::vector<RankedGemm> ranked = rankedGemms(document.shown());
        document.select(ranked.empty() ? profiles.begin()->first : ranked.front().node);
    }
    bench.raisePanel("Profile");
}

}  // namespace

void addProfileTools(Workbench& bench, FileJobs& files, const Command& gpuWorker) {
    auto* panel = new ProfilePanel(bench.document(), gpuWorker);
    bench.addPanel("Profile", panel, Workbench::Place::TopRight);
    QObject::connect(&bench, &Workbench::cancelRequested, panel, &ProfilePanel::cancel);
    QObject::connect(&bench.document(), &LiveDocument::restored, panel,
                     [&bench] { showSavedTimings(bench); });
    QObject::connect(panel, &ProfilePanel::rankingStarted, &bench,
                     [&bench] { bench.runCommand("color-saving"); });
    QObject::connect(panel, &ProfilePanel::failed, &bench.messages(), &MessageBar::report);
    QObject::connect(panel, &ProfilePanel::heard, &bench.canvas(), [&canvas = bench.canvas()] {
        if (canvas.coloring().by == ColorBy::Saving) canvas.colorBy(ColorBy::Saving);
    });

    QMenu& menu = bench.menu(Workbench::Menu::Profile);
    const auto add = [&](const char* name, const QString& text, const QKeySequence& key,
                         void (ProfilePanel::*start)()) {
        return bench.addGraphCommand(menu, name, text, key, [&bench, panel, start] {
            bench.raisePanel("Profile", 0.8);
            (panel->*start)();
        });
    };
    QAction* profile = add("profile", "&Profile", Qt::Key_F7, &ProfilePanel::profile);
    add("sweep", "&Sweep M", {}, &ProfilePanel::sweep);
    add("profile-all", "Profile &All", Qt::SHIFT | Qt::Key_F7, &ProfilePanel::profileAll);
    menu.addSeparator();
    addExports(bench, files, menu, *panel);

    profile->setIcon(QIcon(":/icons/profile.svg"));
    profile->setToolTip("Time the selected GEMM and its epilogue on the GPU (F7)");
    bench.toolBar().addSeparator();
    bench.toolBar().addAction(profile);
}

}  // namespace fxlens
