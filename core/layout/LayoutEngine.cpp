#include "core/layout/LayoutEngine.h"

#include <optional>

#include "core/base/Strings.h"
#include "core/layout/Arrangement.h"
#include "core/ops/meta/Queries.h"

namespace fxlens {

Drawing LayoutEngine::layOut(const Graph& graph, const Metadata& metadata, const View& view,
                             const LastStep& last, const Progress& progress, bool hurry) {
    std::vector<NodeId> program = programWithGhosts(graph, view.subgraph, last.change);
    std::optional<Grouping> byKernel;
    Grouping& grouping =
        view.kernels ? byKernel.emplace(graph, *view.kernels, program)
                     : groupings_.try_emplace(view.subgraph, graph, view.subgraph).first->second;
    if (!byKernel && !grouping.adopt(graph, program)) {
        grouping = Grouping(graph, view.subgraph);
        grouping.adopt(graph, program);
    }
    Diagram diagram = diagramOf(graph, metadata, program, grouping, view, last);
    progress.throwIfCancelled();
    const Wiring wiring = wire(diagram, graph, rows_);
    for (const auto& [box, values] : wiring.carried) {
        const NodeId value = *values.begin();
        diagram.drawing.boxes[box].shape =
            values.size() > 1
                ? counted(values.size(), "value")
                : textOf(graph, {}, graph[value].call, shownValue(graph, metadata, value)).shape;
    }
    placer_.begin(!hurry && view.folding.start != Folding::Start::Unfolded);
    arrange(diagram, wiring, Ruler(grouping.nodeCount()), placer_, progress);
    diagram.drawing.problem = placer_.problem();
    return std::move(diagram.drawing);
}

void LayoutEngine::forget() {
    placer_.forget();
    groupings_.clear();
}

}  // namespace fxlens
