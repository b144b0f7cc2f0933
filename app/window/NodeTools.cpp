#include <QDockWidget>
#include <QInputDialog>
#include <QMenu>

#include "app/window/Tools.h"
#include "core/document/edit/MetadataSteps.h"
#include "views/inspect/CodePanel.h"
#include "views/inspect/Inspector.h"
#include "views/inspect/ProblemsPanel.h"

#include "core/ir/print/Annotation.h"
#include "views/canvas/GraphCanvas.h"
#include "views/common/Text.h"

namespace fxlens {

namespace {

void take(Workbench& bench, Step step, const QString& ifEmpty) {
    if (step.edits.empty()) return bench.announce(ifEmpty);
    bench.announce(toQt(step.cause.reason));
    bench.document().commit(std::move(step));
}

/// Asks for a line of text and takes the step that it stands for. A mistake keeps what was typed.
void askForStep(Workbench& bench, const QString& title, const QString& question,
                const QString& text, const std::function<Step(std::string_view)>& stepFor,
                const QString& mistake = {}) {
    auto* dialog = new QInputDialog(&bench);
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    dialog->setWindowTitle(title);
    dialog->setLabelText(plainTip(mistake.isEmpty() ? question : question + "\n\n" + mistake));
    dialog->setTextValue(text);
    QObject::connect(dialog, &QInputDialog::textValueSelected, &bench,
                     [=, &bench](const QString& typed) {
                         if (bench.document().isEmpty()) return;
                         try {
                             take(bench, stepFor(typed.toStdString()), "Nothing changed");
                         } catch (const std::exception& error) {
                             askForStep(bench, title, question, typed, stepFor,
                                        QString("Error: %1.").arg(error.what()));
                         }
                     });
    dialog->open();
}

void askForBindings(Workbench& bench) {
    const LiveDocument& document = bench.document();
    const std::string text = bindingsText(document.graph());
    if (text.empty()) return bench.announce("This graph has no symbolic sizes");
    askForStep(bench, "Bind Symbols", "Give a symbol a number, or leave it empty to keep it free.",
               toQt(text), [&document](std::string_view typed) {
                   return bindSymbols(document.graph(), typed);
               });
}

void askForInput(Workbench& bench) {
    const LiveDocument& document = bench.document();
    const NodeId input = document.selection();
    if (!isChangeableInput(document.graph(), input))
        return bench.announce("Select an input of the top-level graph first");
    askForStep(
        bench, "Change Input",
        "Give a shape, and if you like strides and a device:\nbf16[4, s0] or f32[4, 8][1, 4]cuda:0",
        toQt(summaryOf(document.graph()[input].stated)),
        [&document, input](std::string_view typed) {
            return changeInput(document.graph(), input, typed);
        });
}

void addMetadataActions(Workbench& bench) {
    QMenu& menu = bench.menu(Workbench::Menu::Editing);
    menu.addSeparator();
    bench.addGraphCommand(menu, "bind-symbols", "Bind S&ymbols…", QKeySequence("Ctrl+B"),
                          [&bench] { askForBindings(bench); });
    bench.addGraphCommand(menu, "change-input", "Change &Input…", QKeySequence("Ctrl+I"),
                          [&bench] { askForInput(bench); });
    bench.addGraphCommand(menu, "refresh-metadata", "Refresh Stale &Metadata", {}, [&bench] {
        const LiveDocument& document = bench.document();
        take(bench, refreshStale(document.graph(), document.shown().metadata()),
             "No metadata is stale");
    });
}

}  // namespace

void addNodeTools(Workbench& bench) {
    LiveDocument& document = bench.document();
    auto* inspector = new Inspector(document);
    bench.addPanel("Node", inspector, Workbench::Place::TopRight);
    QObject::connect(inspector, &Inspector::aliasesWanted, &bench.canvas(),
                     &GraphCanvas::highlightAliases);
    QObject::connect(inspector, &Inspector::inputChangeWanted, &bench,
                     [&bench] { askForInput(bench); });
    QObject::connect(inspector, &Inspector::kernelWanted, &bench,
                     [&bench] { bench.raisePanel("Kernels", 1.0 / 3); });
    addMetadataActions(bench);
    bench.addPanel("Code", new CodePanel(document), Workbench::Place::Bottom);

    auto* problems = new ProblemsPanel(document);
    QDockWidget* dock = bench.addPanel("Problems", problems, Workbench::Place::Bottom);
    QObject::connect(problems, &ProblemsPanel::counted, dock, [dock](int count) {
        dock->setWindowTitle(count == 0 ? "Problems" : QString("Problems (%1)").arg(count));
    });
    document.afterShowing(dock, [&bench, problems] {
        if (problems->model()->rowCount() > 0) bench.raisePanel("Problems");
    });
}

}  // namespace fxlens
