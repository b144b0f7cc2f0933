#include <QMenu>
#include <QToolBar>

#include "app/window/ActivityBar.h"
#include "app/window/RuleTools.h"
#include "app/window/StepControls.h"
#include "app/window/Tools.h"
#include "views/rules/RuleController.h"
#include "views/timeline/MatchPanel.h"
#include "views/timeline/PipelinePanel.h"
#include "views/timeline/TimelinePanel.h"

namespace fxlens {
namespace {

void addPipelineEditor(Workbench& bench, RuleController& controller, StepControls& steps) {
    auto* panel = new PipelinePanel(bench.document(), controller);
    bench.addPanel("Pipeline", panel, Workbench::Place::Bottom);
    const auto open = [&bench, panel] { present(bench, panel); };
    QObject::connect(&steps, &StepControls::editorRequested, panel, open);
    QMenu& menu = bench.menu(Workbench::Menu::Rules);
    menu.addSeparator();
    bench.needingGraph(menu.addAction("Edit Pipe&line", Qt::CTRL | Qt::Key_J, panel, open));
}

}  // namespace

void addStepTools(Workbench& bench) {
    LiveDocument& document = bench.document();
    bench.addPanel("Timeline", new TimelinePanel(document), Workbench::Place::BottomLeft);
    auto* controller = new RuleController(document, &bench);
    auto* matchPanel = new MatchPanel(document);
    bench.addPanel("Match", matchPanel, Workbench::Place::BottomRight);

    bench.toolBar().addSeparator();
    auto* steps = new StepControls(document, *controller, bench.menu(Workbench::Menu::Debug),
                                   bench.toolBar());
    QObject::connect(steps, &StepControls::running, &bench,
                     [&bench, steps](const QString& doing, double fraction) {
                         bench.activity().progress(steps, doing, fraction);
                     });
    QObject::connect(steps, &StepControls::stopped, &bench,
                     [&bench, steps](const QString& summary) {
                         bench.activity().finish(steps);
                         bench.announce(summary);
                     });
    QObject::connect(&bench, &Workbench::cancelRequested, steps, &StepControls::stop);
    addRuleTools(bench, *controller, *matchPanel);
    addPipelineEditor(bench, *controller, *steps);
    addEditTools(bench);
}

}  // namespace fxlens
