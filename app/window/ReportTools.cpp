#include <QMenu>

#include <algorithm>
#include <functional>

#include "app/window/FileJobs.h"
#include "app/window/Tools.h"
#include "core/report/Report.h"
#include "views/chrome/MessageBar.h"

namespace fxlens {
namespace {

void exportSteps(Workbench& bench, FileJobs& files, const Command& layoutWorker) {
    // Before the dialog, during which the file may be read again.
    const OpenFile& file = bench.document().shownFile();
    const auto runs = std::make_shared<const std::vector<report::Run>>(report::runsOf(file));
    if (runs->empty()) return bench.messages().report("There are no steps to export yet.");
    const auto write = [source = file.path, runs, layoutWorker](const Progress& progress) {
        return report::htmlOf(source, *runs, {}, layoutWorker, progress);
    };
    const QString path = bench.askToSave("Export the steps", "Web page (*.html)");
    if (!path.isEmpty()) files.save(path, write);
}

}  // namespace

void addReportTools(Workbench& bench, FileJobs& files, const Command& layoutWorker) {
    QMenu& menu = bench.menu(Workbench::Menu::File);
    const QList<QAction*> others = menu.actions();
    menu.insertAction(
        *std::find_if(others.rbegin(), others.rend(), std::mem_fn(&QAction::isSeparator)),
        bench.addGraphCommand(
            menu, "export-steps", "Export Steps as &HTML…", Qt::CTRL | Qt::SHIFT | Qt::Key_H,
            [&bench, &files, layoutWorker] { exportSteps(bench, files, layoutWorker); }));
}

}  // namespace fxlens
