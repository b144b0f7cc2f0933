#include "core/verify/StaleSteps.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "core/base/Strings.h"
#include "core/ir/print/Annotation.h"
#include "core/ops/meta/Staleness.h"

namespace fxlens {
namespace {

constexpr std::size_t kMaxLines = 5;

std::string textOf(const Value& value) {
    return abbreviated(value.tensor() ? annotationOf(value) : summaryOf(value), 200);
}

Graph movedBy(Graph graph, const Edits& edits) {
    replay(graph, edits);
    return graph;
}

}  // namespace

StaleSteps::StaleSteps(Graph graph, Metadata metadata, const Edits& back)
    : history_(movedBy(std::move(graph), back)), metadata_(std::move(metadata)) {
    metadata_.update(history_.graph(), back);
}

void StaleSteps::add(StepId parent, Step step) {
    goTo(parent);
    const StepId added = history_.commit(std::move(step));
    metadata_.update(history_.graph(), history_.step(added).edits);
}

std::vector<std::pair<StepId, std::string>> StaleSteps::find(const Progress& progress) {
    std::vector<std::pair<StepId, std::string>> found;
    for (; checked_ < history_.size(); ++checked_) {
        progress.throwIfCancelled();
        const auto step = static_cast<StepId>(checked_);
        if (history_.step(step).edits.empty()) continue;
        if (std::string text = staleAfter(step); !text.empty())
            found.emplace_back(step, std::move(text));
    }
    return found;
}

void StaleSteps::goTo(StepId state) {
    const Edits edits = history_.route(history_.current(), state);
    history_.goTo(state);
    metadata_.update(history_.graph(), edits);
}

std::string StaleSteps::staleAfter(StepId step) {
    const Change change = changeOf(history_.step(step));
    goTo(history_.parent(step));
    std::map<NodeId, Value> touched;
    for (const auto* ids : {&change.added, &change.changed})
        for (const NodeId id : *ids) touched[id] = metadata_.value(id);
    goTo(step);
    const Graph& graph = history_.graph();
    const auto isStale = [&](NodeId id) {
        return graph.contains(id) && !disagreement(graph, metadata_, id).empty();
    };
    // A disagreement begins at a node that the step touched, or at one that reads its new value.
    std::set<NodeId> suspects;
    for (const auto& [id, former] : touched) {
        suspects.insert(id);
        if (former != metadata_.value(id))
            suspects.insert(graph.users(id).begin(), graph.users(id).end());
    }
    std::vector<std::pair<NodeId, std::string>> stale;
    for (const NodeId id : suspects)
        if (isStale(id) && std::ranges::none_of(graph.inputs(id), isStale))
            stale.emplace_back(id,
                               fmt::format("Stale {}: {} states {}, but its inputs give {}.",
                                           disagreement(graph, metadata_, id), graph[id].name,
                                           textOf(graph[id].stated), textOf(metadata_.value(id))));
    if (stale.empty()) return {};

    goTo(history_.parent(step));
    std::erase_if(stale, [&](const auto& entry) { return isStale(entry.first); });
    const std::size_t more = stale.size() - std::min(stale.size(), kMaxLines);
    stale.resize(stale.size() - more);
    return joined(stale, "\n", [](const auto& entry) { return entry.second; }) +
           (more > 0 ? fmt::format("\nAnd {} more.", more) : "");
}

}  // namespace fxlens
