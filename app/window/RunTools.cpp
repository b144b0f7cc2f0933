#include <QMenu>

#include "app/window/Tools.h"
#include "core/document/inspect/RunValues.h"
#include "core/recording/Recording.h"
#include "views/canvas/GraphCanvas.h"
#include "views/common/Text.h"
#include "views/run/KernelsPanel.h"

namespace fxlens {
namespace {

void goToFirstNan(Workbench& bench) {
    LiveDocument& document = bench.document();
    if (const std::optional<GraphLink> first = firstNanIn(document)) {
        follow(document, *first);
        bench.raisePanel("Node");
        return bench.announce(
            toQt("NaN first appears at " + document.graph()[first->node].name + "."));
    }
    const bool hasValues = std::ranges::any_of(document.shownFile().graphs, [](const auto& open) {
        return open && open->run && !open->run->values.empty();
    });
    bench.announce(hasValues ? "No node had a NaN when the check ran the graphs one by one."
                             : "Values are known only in a recording that was checked.");
}

void groupByKernel(Workbench& bench, bool on) {
    LiveDocument& document = bench.document();
    bench.canvas().setGroupedByKernel(on);
    if (!on) return;
    if (!bench.canvas().view().kernels) {
        bench.raisePanel("Kernels");
        return bench.announce("No kernel is known to compute this graph's nodes.");
    }
    // Kernels are made from the run's last state.
    if (const auto& recorded = document.stepper().recorded())
        document.goTo(recorded->outcomeAt(document.history().current()));
}

}  // namespace

KernelsPanel& addRunTools(Workbench& bench) {
    auto* kernels = new KernelsPanel(bench.document());
    bench.addPanel("Kernels", kernels, Workbench::Place::Bottom);
    QObject::connect(kernels, &KernelsPanel::nodesChanged, &bench.canvas(),
                     &GraphCanvas::markKernel);

    QMenu& view = bench.menu(Workbench::Menu::View);
    view.addSeparator();
    bench
        .addGraphCommand(
            view, "group-by-kernel", "Group by Ker&nel", Qt::CTRL | Qt::Key_G,
            [&bench] { groupByKernel(bench, bench.command("group-by-kernel").isChecked()); })
        ->setCheckable(true);
    bench.addGraphCommand(view, "first-nan", "Go to First NaN", Qt::SHIFT | Qt::Key_F12,
                          [&bench] { goToFirstNan(bench); });
    return *kernels;
}

}  // namespace fxlens
