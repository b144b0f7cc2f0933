#include <QFile>
#include <QMenu>
#include <QToolBar>

#include "app/window/ActivityBar.h"
#include "app/window/Tools.h"
#include "core/base/Files.h"
#include "core/base/HomeFolder.h"
#include "core/recording/RunVerdicts.h"
#include "core/verify/Counterexample.h"
#include "core/verify/Reproducer.h"
#include "views/chrome/MessageBar.h"
#include "views/common/Text.h"
#include "views/run/KernelsPanel.h"
#include "views/run/PathBar.h"
#include "views/timeline/TimelinePanel.h"
#include "views/verify/VerdictWords.h"
#include "views/verify/VerifierPanel.h"

namespace fxlens {
namespace {

constexpr double kPanelShare = 1.0 / 3;

/// Only where the run was checked are there two kinds of evidence to tell apart at a glance.
StepMark markOf(const Document& document, const Verdict* verdict) {
    using Weight = StepMark::Weight;
    if (!verdict) return {};
    const Weight weight = verdict->fails() && !verdict->byDesign    ? Weight::Wrong
                          : verdict->kind > Verdict::Kind::Rounding ? Weight::Warning
                                                                    : Weight::Fine;
    QString text = verdict->byDesign ? "by design" : verdictWords(*verdict);
    if (const auto& recorded = document.stepper().recorded(); recorded && wasChecked(*recorded))
        text += " · " + evidenceWords(*verdict, Wording::Short);
    return {weight, text,
            QString("%1 %2: %3")
                .arg(verdictWords(*verdict), evidenceWords(*verdict, Wording::Full),
                     toQt(verdict->message))};
}

/// The run's script comes first, as it has the real shapes and operators.
void exportReproducer(Workbench& bench, const VerdictController& controller) {
    const auto& counterexample = controller.counterexample();
    const std::string* ofRun = runsReproducerIn(bench.document(), counterexample != nullptr);
    if (!ofRun && !counterexample) return;
    try {
        const std::string script =
            ofRun ? withoutHomeFolders(*ofRun) : reproducerOf(*counterexample);
        const QString path = bench.askToSave("Export the reproducer", "Python (*.py)");
        if (path.isEmpty()) return;
        writeFile(QFile::encodeName(path).toStdString(), script);
        bench.announce("Wrote " + path);
    } catch (const std::runtime_error& error) {
        bench.messages().report(toQt(error.what()));
    }
}

void addPath(Workbench& bench, const VerdictController& controller) {
    auto* bar = new PathBar(bench.document());
    bench.addAboveCanvas(bar);
    QObject::connect(&controller, &VerdictController::verdictsChanged, bar, &PathBar::refresh);
    QObject::connect(bar, &PathBar::chosen, &bench, [&bench](const PathStage& stage) {
        const bool isAlarming = stage.verdict && stage.verdict->kind > Verdict::Kind::Rounding;
        if (isAlarming || stage.stage == Stage::Codegen)
            bench.raisePanel(isAlarming ? "Verifier" : "Kernels", kPanelShare);
        bench.announce(QString("%1: %2. %3")
                           .arg(toQt(stage.subject), stageWords(stage, Wording::Full),
                                toQt(stage.detail).simplified()));
    });
}

}  // namespace

void addVerifyTools(Workbench& bench, TimelinePanel& timeline, KernelsPanel& kernels) {
    auto* controller = new VerdictController(bench.document(), &bench);
    QMenu& menu = bench.menu(Workbench::Menu::Debug);
    menu.addSeparator();
    QAction* first =
        bench.addGraphCommand(menu, "first-wrong", "Go to First &Wrong Step", Qt::Key_F12,
                              [controller] { controller->goToFirstWrong(); });
    QAction* reproduce =
        bench.addCommand(menu, "export-reproducer", "E&xport Reproducer…", {},
                         [&bench, controller] { exportReproducer(bench, *controller); });
    reproduce->setEnabled(false);
    reproduce->setToolTip("Save a PyTorch script that shows the fault");
    first->setIcon(QIcon(":/icons/verify.svg"));
    first->setIconText("First Wrong Step");
    first->setToolTip("Go to the first step or stage that changes the results (F12)");
    bench.toolBar().addAction(first);

    auto* panel = new VerifierPanel(bench.document(), *controller, {first, reproduce});
    bench.addPanel("Verifier", panel, Workbench::Place::Bottom);
    QObject::connect(panel, &VerifierPanel::kernelWanted, &kernels, [&bench, &kernels] {
        bench.raisePanel("Kernels", kPanelShare);
        kernels.chooseCulprit();
    });
    addPath(bench, *controller);
    QObject::connect(controller, &VerdictController::failed, &bench.messages(),
                     &MessageBar::report);
    timeline.setMarks([&bench, controller](StepId step) {
        return markOf(bench.document(), controller->verdictOf(step));
    });
    QObject::connect(controller, &VerdictController::verdictsChanged, &timeline,
                     &TimelinePanel::marksChanged);
    const auto offerReproducer = [&bench, controller, reproduce] {
        reproduce->setEnabled(controller->counterexample() != nullptr ||
                              runsReproducerIn(bench.document(), false) != nullptr);
    };
    QObject::connect(controller, &VerdictController::counterexampleChanged, reproduce,
                     offerReproducer);
    bench.document().watch(reproduce, {Document::Event::State}, offerReproducer);
    QObject::connect(controller, &VerdictController::progressed, &bench,
                     [&bench, controller](double fraction) {
                         bench.activity().progress(controller, "Verifying", fraction);
                     });
    QObject::connect(controller, &VerdictController::rested, &bench,
                     [&bench, controller] { bench.activity().finish(controller); });
    QObject::connect(controller, &VerdictController::answered, &bench,
                     [&bench, &timeline](const QString& sentence, bool found) {
                         bench.announce(sentence);
                         if (!found) return;
                         bench.raisePanel("Verifier", kPanelShare);
                         emit timeline.stepChosen();
                     });
    QObject::connect(&bench, &Workbench::cancelRequested, controller, &VerdictController::cancel);
}

}  // namespace fxlens
