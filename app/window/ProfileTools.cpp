#include <QDockWidget>
#include <QMenu>
#include <QToolBar>

#include "app/window/Tools.h"
#include "views/panels/ProfilePanel.h"

namespace fxlens {

void addProfileTools(Workbench& bench, const Command& gpuWorker) {
    auto* panel = new ProfilePanel(bench.document(), gpuWorker);
    QDockWidget* dock = bench.addPanel("Profile", panel, Workbench::Place::TopRight);
    QObject::connect(&bench, &Workbench::cancelRequested, panel, &ProfilePanel::cancel);

    QMenu& menu = bench.menu(Workbench::Menu::Debug);
    menu.addSeparator();
    QAction* profile =
        menu.addAction(QIcon(":/icons/profile.svg"), "P&rofile", Qt::Key_F7, [&bench, dock, panel] {
            dock->show();
            dock->raise();
            bench.resizeDocks({dock}, {std::max(dock->height(), bench.height() * 3 / 4)},
                              Qt::Vertical);
            panel->profile();
        });
    profile->setToolTip("Time the selected flex_gemm node on the GPU (F7)");
    bench.toolBar().addSeparator();
    bench.toolBar().addAction(bench.needingGraph(profile));
}

}  // namespace fxlens
