#include <QActionGroup>
#include <QMenu>

#include "app/window/Tools.h"
#include "views/canvas/GraphCanvas.h"

namespace fxlens {

void addViewTools(Workbench& bench) {
    GraphCanvas& canvas = bench.canvas();
    LiveDocument& document = bench.document();
    const auto add = [&](const QString& text, auto act) {
        bench.needingGraph(bench.menu(Workbench::Menu::View).addAction(text, act));
    };
    // The keys after a tab belong to the canvas, so that they stay free for typing elsewhere.
    add("Zoom &In\t+", [&] { canvas.zoomBy(1.25); });
    add("Zoom &Out\t-", [&] { canvas.zoomBy(0.8); });
    add("&Actual Size\t0", [&] { canvas.zoomBy(1 / canvas.zoom()); });
    add("Fi&t\tSpace", [&] { canvas.fit(); });
    add("&Enter Subgraph\tReturn", [&] { document.enter(document.selection()); });
    add("&Leave Subgraph\tBackspace", [&] { document.leaveSubgraph(); });

    QMenu* colors = bench.menu(Workbench::Menu::View).addMenu("&Colour By");
    auto* group = new QActionGroup(colors);
    for (const auto& [text, by] : {std::pair{"&Operator Family", ColorBy::Family},
                                   {"&FLOPs", ColorBy::Flops},
                                   {"&Bytes", ColorBy::Bytes},
                                   {"&Dtype", ColorBy::DType},
                                   {"&Storage", ColorBy::Storage},
                                   {"&Time Saved by Fusing", ColorBy::Saving}}) {
        const QKeySequence key(QString("Ctrl+%1").arg(indexOf(by) + 1));
        QAction* action = group->addAction(
            colors->addAction(text, key, [&canvas, chosen = by] { canvas.colorBy(chosen); }));
        action->setCheckable(true);
        if (by == ColorBy::Saving) action->setObjectName("colorBySaving");
        action->setChecked(by == ColorBy::Family);
    }
}

}  // namespace fxlens
