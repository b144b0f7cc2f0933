#include <QMenu>

#include "app/window/Tools.h"
#include "core/rewrite/pattern/FromGraph.h"
#include "core/rewrite/pattern/PatternPrinter.h"
#include "views/canvas/GraphCanvas.h"
#include "views/chrome/MessageBar.h"
#include "views/common/Text.h"
#include "views/recording/RunPanels.h"
#include "views/rules/AnalysisPanels.h"
#include "views/rules/AttemptView.h"
#include "views/rules/PythonEdit.h"
#include "views/rules/PythonRulesBar.h"
#include "views/rules/RuleEditor.h"
#include "views/timeline/MatchPanel.h"
#include "views/timeline/PipelinePanel.h"

namespace fxlens {
namespace {

void askWhyNot(Workbench& bench, RuleController& controller, MatchPanel& matchPanel) {
    LiveDocument& document = bench.document();
    const NodeId node = document.selection();
    if (!document.graph().contains(node)) return bench.announce("Select a node first.");
    const std::vector<Answer> answers = document.stepper().answersAt(node, 1);
    if (answers.empty())
        return bench.announce(
            "No rule of the chosen passes is about this operator, or comes close.");
    const auto missed =
        std::ranges::find_if(answers, [](const Answer& answer) { return answer.near.has_value(); });
    const Answer& answer = missed == answers.end() ? answers[0] : *missed;
    bench.present("Match");
    controller.showAttempt(answer.rule, node);
    if (answer.near && !answer.near->miss.culprits.empty())
        document.reveal(answer.near->miss.culprits[0]);
    matchPanel.explain(node, answer.rule);
}

void makePattern(Workbench& bench, RuleEditor& editor, MatchPanel& matchPanel) {
    const LiveDocument& document = bench.document();
    std::vector<NodeId> nodes = matchPanel.marked();
    if (nodes.empty()) nodes = {document.selection()};
    try {
        const Pattern pattern = patternOfNodes(document.graph(), nodes);
        editor.append(
            toQt(patternAsPython(*pattern, "like_" + document.graph()[nodes.back()].name)));
        matchPanel.clearMarks();
        bench.present("Rules");
    } catch (const std::invalid_argument& error) {
        bench.messages().report("No pattern was made: " + toQt(error.what()) + ".");
    }
}

void addRunPanels(Workbench& bench, RuleController& controller) {
    auto* misses = new RunMissesPanel(bench.document());
    auto* firings = new FiringsPanel(bench.document());
    bench.addPanel("Run's misses", misses, Workbench::Place::Bottom);
    bench.addPanel("Firings", firings, Workbench::Place::Bottom);
    QObject::connect(misses, &RunMissesPanel::attemptRequested, &controller,
                     &RuleController::showAttempt);
    QObject::connect(firings, &FiringsPanel::stepChosen, &controller, &RuleController::stepChosen);
}

}  // namespace

RuleEditor& addRuleTools(Workbench& bench, RuleController& controller) {
    LiveDocument& document = bench.document();
    MatchPanel& matchPanel = *new MatchPanel(document);
    auto* editor = new RuleEditor(document, controller);
    auto* attempt = new AttemptView(document);
    bench.addPanel("Match", &matchPanel, Workbench::Place::BottomRight);
    bench.addPanel("Rules", editor, Workbench::Place::Bottom);
    bench.addPanel("Near misses", new NearMissPanel(document, controller),
                   Workbench::Place::Bottom);
    addRunPanels(bench, controller);
    bench.addPanel("Attempt", attempt, Workbench::Place::Bottom);
    bench.addPanel("Pipeline", new PipelinePanel(document, controller), Workbench::Place::Bottom);

    bench.track(editor->pythonBar().jobs(), "Trying the rules in Python");
    QObject::connect(editor, &RuleEditor::failed, &bench.messages(), &MessageBar::report);
    QObject::connect(&bench, &Workbench::cancelRequested, &controller, &RuleController::cancel);
    QObject::connect(&matchPanel, &MatchPanel::attemptRequested, &controller,
                     &RuleController::showAttempt);
    QObject::connect(&controller, &RuleController::stepChosen, &matchPanel,
                     &MatchPanel::showLastStepFirst);
    QObject::connect(&matchPanel, &MatchPanel::blamed, &bench.canvas(), &GraphCanvas::blame);
    QObject::connect(&matchPanel, &MatchPanel::lineRequested, editor, [&bench, editor](int line) {
        bench.present("Rules");
        editor->edit().goToLine(line);
    });
    QObject::connect(&controller, &RuleController::attemptRequested, attempt,
                     [&bench, &matchPanel, attempt](std::size_t rule, NodeId anchor) {
                         bench.present("Attempt");
                         attempt->open(rule, anchor);
                         matchPanel.explain(anchor, rule);
                     });

    QMenu& menu = bench.menu(Workbench::Menu::Rules);
    bench.addGraphCommand(menu, "why-not", "&Why Not Here?", Qt::Key_F2,
                          [&] { askWhyNot(bench, controller, matchPanel); });
    bench.addGraphCommand(menu, "near-misses", "Near &Misses", Qt::SHIFT | Qt::Key_F2,
                          [&] { bench.present("Near misses"); });
    bench.addGraphCommand(menu, "run-misses", "Misses of the R&un", Qt::CTRL | Qt::Key_F2,
                          [&] { bench.present("Run's misses"); });
    bench.addGraphCommand(menu, "run-firings", "&Firings of the Run", {},
                          [&] { bench.present("Firings"); });
    menu.addSeparator();
    bench.addGraphCommand(menu, "edit-rules", "&Edit Rules", Qt::CTRL | Qt::Key_L,
                          [&] { bench.present("Rules"); });
    bench.addGraphCommand(menu, "open-rules", "&Open Rules…", Qt::CTRL | Qt::SHIFT | Qt::Key_L,
                          [&bench, editor] {
                              bench.present("Rules");
                              editor->askToOpen();
                          });
    bench.addGraphCommand(menu, "rules-through-python", "Load Rules through P&ython…", {},
                          [&bench, editor] {
                              bench.present("Rules");
                              editor->pythonBar().offer();
                          });
    bench.addGraphCommand(menu, "mark-node", "Mar&k Node for a Pattern", Qt::CTRL | Qt::Key_M,
                          [&] { matchPanel.toggleMark(document.selection()); });
    bench.addGraphCommand(menu, "make-pattern", "&Pattern from Marked Nodes",
                          Qt::CTRL | Qt::SHIFT | Qt::Key_M,
                          [&, editor] { makePattern(bench, *editor, matchPanel); });
    menu.addSeparator();
    bench.addGraphCommand(menu, "edit-pipeline", "Edit Pipe&line", Qt::CTRL | Qt::Key_J,
                          [&] { bench.present("Pipeline"); });
    return *editor;
}

}  // namespace fxlens
