#include <QInputDialog>
#include <QMenu>

#include "app/window/Tools.h"
#include "core/document/edit/HandEdits.h"
#include "views/common/Text.h"

namespace fxlens {
namespace {

using Kind = Breakpoint::Kind;

void toggle(Workbench& bench, const Breakpoint& breakpoint) {
    const bool set = bench.document().toggle(breakpoint);
    bench.announce((set ? "A run now stops at " : "A run no longer stops at ") +
                   toQt(breakpoint.text()) + ".");
}

/// Lists what is set and each stage, pass and rule that could be, to switch on and off.
void fillBreakpointMenu(Workbench& bench, QMenu& menu) {
    menu.clear();
    qDeleteAll(menu.findChildren<QMenu*>(Qt::FindDirectChildrenOnly));
    if (bench.document().isEmpty()) return;
    const Stepper& stepper = bench.document().stepper();
    std::vector<Breakpoint> offered = stepper.breakpoints();
    const std::size_t set = offered.size();
    for (const Breakpoint& place : stepper.source().places())
        if (std::ranges::count(offered, place) == 0) offered.push_back(place);
    const QMap<Kind, QMenu*> below{{Kind::Stage, menu.addMenu("Stages")},
                                   {Kind::Pass, menu.addMenu("Passes")}};
    for (std::size_t i = 0; i < offered.size(); ++i) {
        QMenu* in = i < set ? &menu : below.value(offered[i].kind, &menu);
        QAction* action = in->addAction("Stop at " + toQt(offered[i].text()).replace('&', "&&"),
                                        [&bench, one = offered[i]] { toggle(bench, one); });
        action->setCheckable(true);
        action->setChecked(i < set);
    }
    for (QMenu* part : below) part->menuAction()->setVisible(!part->isEmpty());
}

void askForBreakpoint(Workbench& bench) {
    const QString name =
        QInputDialog::getText(&bench, "Break at a Name", "A rule, a pass, an operator or a stage:")
            .trimmed();
    if (!name.isEmpty() && !bench.document().isEmpty())
        toggle(bench, {Kind::Named, name.toStdString()});
}

/// Asks for a line of text until `make` accepts it, or the user gives up.
template <class Make>
void askForEdit(Workbench& bench, const QString& question, QString text, Make make) {
    for (QString problem;;) {
        const Stepper* before = &bench.document().stepper();
        const StepId state = before->history().current();
        QInputDialog dialog(&bench);
        dialog.setWindowTitle("Edit by Hand");
        dialog.setLabelText(plainTip(question + problem));
        dialog.setTextValue(text);
        dialog.resize(640, dialog.height());
        if (dialog.exec() != QDialog::Accepted) return;
        // A file may have finished opening meanwhile, or a run moved on.
        if (bench.document().isEmpty() || before != &bench.document().stepper() ||
            before->history().current() != state)
            return;
        text = dialog.textValue();
        try {
            return bench.document().commit(make(text.toStdString()));
        } catch (const std::exception& error) {
            problem = "\nThat does not work: " + toQt(error.what()) + ".";
        }
    }
}

}  // namespace

void addEditTools(Workbench& bench) {
    LiveDocument& document = bench.document();
    QMenu &debug = bench.menu(Workbench::Menu::Debug), &edit = bench.menu(Workbench::Menu::Editing);
    const auto add = [&](QMenu& menu, const char* name, const QString& text,
                         const QKeySequence& key, auto act) {
        bench.addGraphCommand(menu, name, text, key, [&bench, &document, act] {
            if (!document.graph().contains(document.selection()))
                return bench.announce("Select a node first.");
            act(document.stepper(), document.selection());
        });
    };
    debug.addSeparator();
    add(debug, "break-at-node", "Break at &This Node", Qt::Key_F9,
        [&](const Stepper& stepper, NodeId node) {
            toggle(bench, {Kind::Node, stepper.graph()[node].name, node});
        });
    add(debug, "break-at-operator", "Break at This &Operator", Qt::SHIFT | Qt::Key_F9,
        [&](const Stepper& stepper, NodeId node) {
            toggle(bench, {Kind::Operator, stepper.graph()[node].call.target});
        });
    bench.addGraphCommand(debug, "break-at-name", "Break at a N&ame…", Qt::CTRL | Qt::Key_F9,
                          [&bench] { askForBreakpoint(bench); });
    QMenu* breakpoints = debug.addMenu("B&reakpoints");
    QObject::connect(breakpoints, &QMenu::aboutToShow, &bench,
                     [&bench, breakpoints] { fillBreakpointMenu(bench, *breakpoints); });

    edit.addSeparator();
    add(edit, "change-call", "Change &Call…", Qt::CTRL | Qt::Key_K,
        [&](const Stepper& stepper, NodeId node) {
            askForEdit(bench, toQt(stepper.graph()[node].name) + " =",
                       toQt(callText(stepper.graph(), node)), [&](const std::string& python) {
                           return changeCallByHand(stepper, node, python);
                       });
        });
    add(edit, "replace-uses", "Replace &Uses…", Qt::CTRL | Qt::Key_U,
        [&](const Stepper& stepper, NodeId node) {
            const Graph& graph = stepper.graph();
            askForEdit(
                bench, "The users of " + toQt(graph[node].name) + " shall read this node instead:",
                graph.inputs(node).empty() ? QString() : toQt(graph[graph.inputs(node)[0]].name),
                [&](const std::string& name) { return replaceUsesByHand(stepper, node, name); });
        });
    add(edit, "erase-node", "&Erase Node", Qt::Key_Delete,
        [&](const Stepper& stepper, NodeId node) {
            try {
                document.commit(eraseByHand(stepper, node));
            } catch (const std::invalid_argument& error) {
                bench.announce(toQt(error.what()) + ".");
            }
        });
}

}  // namespace fxlens
