#include <QDockWidget>

#include "app/window/Tools.h"
#include "views/panels/CodePanel.h"
#include "views/panels/Inspector.h"
#include "views/panels/ProblemsPanel.h"

namespace fxlens {

void addNodeTools(Workbench& bench) {
    LiveDocument& document = bench.document();
    bench.addPanel("Node", new Inspector(document), Workbench::Place::TopRight);
    bench.addPanel("Code", new CodePanel(document), Workbench::Place::Bottom);

    auto* problems = new ProblemsPanel(document);
    QDockWidget* dock = bench.addPanel("Problems", problems, Workbench::Place::Bottom);
    QObject::connect(problems, &ProblemsPanel::counted, dock, [dock](int count) {
        dock->setWindowTitle(count == 0 ? "Problems" : QString("Problems (%1)").arg(count));
    });
    // Queued, to come after the docks have returned from behind the start page.
    document.watch(dock, {}, [&document, dock, problems] {
        const auto raise = [&document, dock, problems] {
            if (document.isEmpty() || problems->model()->rowCount() == 0) return;
            dock->show();
            dock->raise();
        };
        QMetaObject::invokeMethod(dock, raise, Qt::QueuedConnection);
    });
}

}  // namespace fxlens
