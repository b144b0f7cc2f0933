#include "core/document/inspect/StepDiff.h"

#include <algorithm>
#include <set>
#include <type_traits>

#include "core/base/Strings.h"
#include "core/ir/Origin.h"
#include "core/ir/print/ReadablePrinter.h"

namespace fxlens {

std::vector<DiffLine> diffOf(const Stepper& stepper, const Step& step, std::size_t limit) {
    const Change change = changeOf(step);
    std::vector<NodeId> nodes = change.removed;
    nodes.insert(nodes.end(), change.added.begin(), change.added.end());
    nodes.insert(nodes.end(), change.changed.begin(), change.changed.end());
    nodes.resize(std::min(nodes.size(), limit));

    // Without these, a node of which only the metadata or the place changes would look the same.
    const auto subjects = [&]<class Kind>(std::type_identity<Kind>) {
        std::set<NodeId> ids;
        for (const Edit& edit : step.edits)
            if (const auto* own = std::get_if<Kind>(&edit);
                own && !step.cause.source.empty() &&
                std::ranges::binary_search(change.changed, own->id))
                ids.insert(own->id);
        return ids;
    };
    const std::set<NodeId> restated = subjects(std::type_identity<edit::SetStated>()),
                           retagged = subjects(std::type_identity<edit::SetOrigin>()),
                           moved = subjects(std::type_identity<edit::MoveNode>());

    const bool applied = &step != stepper.pending();
    const Graph& graph = stepper.graph();
    const auto codeOf = [&](NodeId id) {
        std::vector<std::string> notes;
        if (moved.contains(id) && graph.next(id) != NodeId::None)
            notes.push_back("before " + graph[graph.next(id)].name);
        if (retagged.contains(id))
            for (const auto& [key, value] : tagsOf(graph[id].origin))
                notes.push_back(std::string(key).append(": ").append(value));
        return printStatement(graph, id, restated.contains(id)) + (notes.empty() ? "" : "  # ") +
               joined(notes, ", ");
    };
    std::vector<DiffLine> lines(2 * nodes.size());
    const auto printSide = [&](bool after) {
        for (std::size_t i = 0; i < nodes.size(); ++i)
            if (graph.contains(nodes[i]))
                lines[2 * i + (after ? 1 : 0)] = {after, nodes[i], codeOf(nodes[i])};
    };
    printSide(applied);
    Rewriter otherSide = stepper.rewriter();
    for (const Edit& edit : applied ? step.inverse : step.edits) otherSide.record(edit);
    printSide(!applied);
    std::erase_if(lines, [](const DiffLine& line) { return line.code.empty(); });
    return lines;
}

}  // namespace fxlens
