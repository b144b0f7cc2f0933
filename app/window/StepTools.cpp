#include <QToolBar>

#include "app/window/ActivityBar.h"
#include "app/window/RuleTools.h"
#include "app/window/StepControls.h"
#include "app/window/Tools.h"
#include "views/panels/MatchPanel.h"
#include "views/panels/TimelinePanel.h"
#include "views/rules/RuleDesk.h"

namespace fxlens {

void addStepTools(Workbench& bench) {
    LiveDocument& document = bench.document();
    bench.addPanel("Timeline", new TimelinePanel(document), Workbench::Place::BottomLeft);
    auto* desk = new RuleDesk(document, &bench);
    auto* matchPanel = new MatchPanel(document);
    bench.addPanel("Match", matchPanel, Workbench::Place::BottomRight);

    bench.toolBar().addSeparator();
    auto* steps =
        new StepControls(document, *desk, bench.menu(Workbench::Menu::Debug), bench.toolBar());
    QObject::connect(steps, &StepControls::running, &bench, [&bench, steps](const QString& doing) {
        bench.activity().progress(steps, doing, -1);
    });
    QObject::connect(steps, &StepControls::stopped, &bench,
                     [&bench, steps](const QString& summary) {
                         bench.activity().finish(steps);
                         bench.announce(summary);
                     });
    QObject::connect(&bench, &Workbench::cancelRequested, steps, &StepControls::stop);
    addRuleTools(bench, *desk, *matchPanel);
    addEditTools(bench);
}

}  // namespace fxlens
