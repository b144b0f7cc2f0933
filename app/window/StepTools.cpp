#include <QToolBar>

#include "app/window/StepControls.h"
#include "app/window/Tools.h"
#include "views/chrome/MessageBar.h"
#include "views/rules/RuleController.h"
#include "views/timeline/TimelinePanel.h"

namespace fxlens {

TimelinePanel& addTimeline(Workbench& bench, RuleController& rules) {
    auto* timeline = new TimelinePanel(bench.document());
    bench.addPanel("Timeline", timeline, Workbench::Place::BottomLeft);
    QObject::connect(timeline, &TimelinePanel::attemptRequested, &rules,
                     &RuleController::showAttempt);
    QObject::connect(timeline, &TimelinePanel::stepChosen, &rules, &RuleController::stepChosen);
    QObject::connect(timeline, &TimelinePanel::failed, &bench.messages(), &MessageBar::report);
    return *timeline;
}

void addStepTools(Workbench& bench, RuleController& rules) {
    bench.toolBar().addSeparator();
    QObject::connect(&bench, &Workbench::cancelRequested, new StepControls(bench, rules),
                     &StepControls::stop);
}

}  // namespace fxlens
