#include <QDockWidget>
#include <QFile>
#include <QMenu>
#include <QToolBar>

#include "app/window/ActivityBar.h"
#include "app/window/Tools.h"
#include "core/base/Files.h"
#include "core/verify/Counterexample.h"
#include "views/chrome/MessageBar.h"
#include "views/common/Text.h"
#include "views/timeline/TimelinePanel.h"
#include "views/verify/VerifierPanel.h"

namespace fxlens {
namespace {

StepMark markOf(const Judgement* judgement) {
    using Weight = StepMark::Weight;
    if (!judgement) return {};
    const Weight weight = judgement->fails() && !judgement->byDesign    ? Weight::Wrong
                          : judgement->kind > Judgement::Kind::Rounding ? Weight::Warning
                                                                        : Weight::Fine;
    return {weight, judgement->byDesign ? "by design" : verdictWords(*judgement),
            toQt(judgement->message)};
}

void exportReproducer(Workbench& bench, const Counterexample& counterexample) {
    try {
        const std::string script = reproducerOf(counterexample);
        const QString path = bench.askToSave("Export the reproducer", "Python (*.py)");
        if (path.isEmpty()) return;
        writeFile(QFile::encodeName(path).toStdString(), script);
        bench.announce("Wrote " + path);
    } catch (const std::runtime_error& error) {
        bench.messages().report(toQt(error.what()));
    }
}

}  // namespace

void addVerifyTools(Workbench& bench) {
    auto* desk = new VerdictDesk(bench.document(), &bench);
    QMenu& menu = bench.menu(Workbench::Menu::Debug);
    menu.addSeparator();
    QAction* first = bench.needingGraph(
        menu.addAction("Go to First &Wrong Step", Qt::Key_F12, desk, &VerdictDesk::goToFirstWrong));
    QAction* reproduce = menu.addAction("E&xport Reproducer…", desk, [&bench, desk] {
        if (const auto counterexample = desk->counterexample())
            exportReproducer(bench, *counterexample);
    });
    reproduce->setEnabled(false);
    reproduce->setToolTip("Save a PyTorch script that shows this step's difference");
    first->setIcon(QIcon(":/icons/verify.svg"));
    first->setIconText("First Wrong Step");
    first->setToolTip("Go to the first step that changes the results (F12)");
    bench.toolBar().addAction(first);

    QDockWidget* dock =
        bench.addPanel("Verifier", new VerifierPanel(bench.document(), *desk, {first, reproduce}),
                       Workbench::Place::Bottom);
    auto* timeline = bench.findChild<TimelinePanel*>();
    timeline->setMarks([desk](StepId step) { return markOf(desk->judgementOf(step)); });
    QObject::connect(desk, &VerdictDesk::verdictsChanged, timeline, &TimelinePanel::marksChanged);
    QObject::connect(desk, &VerdictDesk::counterexampleChanged, reproduce, [desk, reproduce] {
        reproduce->setEnabled(desk->counterexample() != nullptr);
    });
    QObject::connect(desk, &VerdictDesk::progressed, &bench, [&bench, desk](double fraction) {
        bench.activity().progress(desk, "Verifying", fraction);
    });
    QObject::connect(desk, &VerdictDesk::rested, &bench,
                     [&bench, desk] { bench.activity().finish(desk); });
    QObject::connect(
        desk, &VerdictDesk::answered, &bench, [&bench, dock](const QString& sentence, bool found) {
            bench.announce(sentence);
            if (!found) return;
            dock->show();
            dock->raise();
            bench.resizeDocks({dock}, {std::max(dock->height(), bench.height() / 3)}, Qt::Vertical);
        });
    QObject::connect(&bench, &Workbench::cancelRequested, desk, &VerdictDesk::cancel);
}

}  // namespace fxlens
