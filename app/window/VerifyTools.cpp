#include <QFile>
#include <QMenu>
#include <QToolBar>

#include "app/window/ActivityBar.h"
#include "app/window/Tools.h"
#include "core/base/Files.h"
#include "core/verify/Counterexample.h"
#include "core/verify/Reproducer.h"
#include "views/chrome/MessageBar.h"
#include "views/common/Text.h"
#include "views/timeline/TimelinePanel.h"
#include "views/verify/VerifierPanel.h"

namespace fxlens {
namespace {

StepMark markOf(const Verdict* verdict) {
    using Weight = StepMark::Weight;
    if (!verdict) return {};
    const Weight weight = verdict->fails() && !verdict->byDesign    ? Weight::Wrong
                          : verdict->kind > Verdict::Kind::Rounding ? Weight::Warning
                                                                    : Weight::Fine;
    return {weight, verdict->byDesign ? "by design" : verdictWords(*verdict),
            toQt(verdict->message)};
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

void addVerifyTools(Workbench& bench, TimelinePanel& timeline) {
    auto* controller = new VerdictController(bench.document(), &bench);
    QMenu& menu = bench.menu(Workbench::Menu::Debug);
    menu.addSeparator();
    QAction* first =
        bench.addGraphCommand(menu, "first-wrong", "Go to First &Wrong Step", Qt::Key_F12,
                              [controller] { controller->goToFirstWrong(); });
    QAction* reproduce = bench.addCommand(
        menu, "export-reproducer", "E&xport Reproducer…", {}, [&bench, controller] {
            if (const auto counterexample = controller->counterexample())
                exportReproducer(bench, *counterexample);
        });
    reproduce->setEnabled(false);
    reproduce->setToolTip("Save a PyTorch script that shows this step's difference");
    first->setIcon(QIcon(":/icons/verify.svg"));
    first->setIconText("First Wrong Step");
    first->setToolTip("Go to the first step that changes the results (F12)");
    bench.toolBar().addAction(first);

    bench.addPanel("Verifier", new VerifierPanel(bench.document(), *controller, {first, reproduce}),
                   Workbench::Place::Bottom);
    QObject::connect(controller, &VerdictController::failed, &bench.messages(),
                     &MessageBar::report);
    timeline.setMarks([controller](StepId step) { return markOf(controller->verdictOf(step)); });
    QObject::connect(controller, &VerdictController::verdictsChanged, &timeline,
                     &TimelinePanel::marksChanged);
    QObject::connect(controller, &VerdictController::counterexampleChanged, reproduce,
                     [controller, reproduce] {
                         reproduce->setEnabled(controller->counterexample() != nullptr);
                     });
    QObject::connect(controller, &VerdictController::progressed, &bench,
                     [&bench, controller](double fraction) {
                         bench.activity().progress(controller, "Verifying", fraction);
                     });
    QObject::connect(controller, &VerdictController::rested, &bench,
                     [&bench, controller] { bench.activity().finish(controller); });
    QObject::connect(controller, &VerdictController::answered, &bench,
                     [&bench](const QString& sentence, bool found) {
                         bench.announce(sentence);
                         if (found) bench.raisePanel("Verifier", 1.0 / 3);
                     });
    QObject::connect(&bench, &Workbench::cancelRequested, controller, &VerdictController::cancel);
}

}  // namespace fxlens
