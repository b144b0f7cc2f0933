#include "core/document/StepDiff.h"

#include <algorithm>
#include <set>

#include "core/text/ReadablePrinter.h"

namespace fxlens {

std::vector<DiffLine> diffOf(Stepper& stepper, const Step& step, std::size_t limit) {
    const Change change = changeOf(step);
    std::vector<NodeId> nodes = change.removed;
    nodes.insert(nodes.end(), change.added.begin(), change.added.end());
    nodes.insert(nodes.end(), change.changed.begin(), change.changed.end());
    nodes.resize(std::min(nodes.size(), limit));

    // Without its annotation, a node of which only that changes would look the same.
    std::set<NodeId> restated;
    for (const Edit& edit : step.edits)
        if (const auto* stated = std::get_if<edit::SetStated>(&edit);
            stated && !step.cause.source.empty() &&
            std::ranges::binary_search(change.changed, stated->id))
            restated.insert(stated->id);

    const bool applied = &step != stepper.pending();
    const Graph& graph = stepper.graph();
    std::vector<DiffLine> lines(2 * nodes.size());
    const auto printSide = [&](bool after) {
        for (std::size_t i = 0; i < nodes.size(); ++i)
            if (graph.contains(nodes[i]))
                lines[2 * i + (after ? 1 : 0)] = {
                    after, nodes[i], printStatement(graph, nodes[i], restated.contains(nodes[i]))};
    };
    printSide(applied);
    Rewriter otherSide = stepper.rewriter();
    for (const Edit& edit : applied ? step.inverse : step.edits) otherSide.record(edit);
    printSide(!applied);
    std::erase_if(lines, [](const DiffLine& line) { return line.code.empty(); });
    return lines;
}

}  // namespace fxlens
