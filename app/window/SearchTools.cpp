#include <QMenu>
#include <QToolBar>

#include "app/window/Tools.h"
#include "views/canvas/GraphCanvas.h"
#include "views/chrome/SearchBox.h"

namespace fxlens {

void addSearchTools(Workbench& bench) {
    auto* box = new SearchBox(bench.document());
    auto* gap = new QWidget;
    gap->setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Preferred);
    bench.toolBar().addWidget(gap);
    bench.needingGraph(bench.toolBar().addWidget(box));
    QObject::connect(box, &SearchBox::dismissed, [&] { bench.canvas().setFocus(); });

    QMenu& menu = bench.menu(Workbench::Menu::Editing);
    menu.addSeparator();
    bench.addGraphCommand(menu, "find", "&Find", QKeySequence::Find, [box] {
        box->setFocus();
        box->selectAll();
    });
    bench.addGraphCommand(menu, "find-next", "Find &Next", Qt::Key_F3,
                          [&] { bench.document().revealFound(true); });
    bench.addGraphCommand(menu, "find-previous", "Find &Previous", Qt::SHIFT | Qt::Key_F3,
                          [&] { bench.document().revealFound(false); });
}

}  // namespace fxlens
