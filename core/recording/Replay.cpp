#include "core/recording/Replay.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/base/Strings.h"
#include "core/recording/Recording.h"

namespace fxlens {

bool isRecording(const GraphFile& file) {
    return std::ranges::any_of(file.graphs, [](const GraphEntry& e) { return bool(e.recorded); });
}

void requireRecording(const GraphFile& file) {
    if (!isRecording(file))
        throw InputError(1, "this is not a recording; `fxlens record` makes one");
    if (file.problems.empty()) return;
    const Diagnostic& first = file.problems.front();
    throw first.file == file.path ? InputError(first.line, first.cause)
                                  : InputError(1, first.text());
}

History historyOf(GraphEntry& entry) {
    if (!entry.recorded) return History(entry.take());
    History history = entry.recorded->history;
    history.goTo(StepId::Start);
    return history;
}

Graph graphAfter(GraphEntry& entry, std::size_t steps) {
    History history = historyOf(entry);
    const std::vector<StepId> line = history.line();
    if (steps > line.size())
        throw InputError(entry.line, fmt::format("there is no step {}: the graph has {}", steps,
                                                 counted(line.size(), "step")));
    if (steps > 0) history.goTo(line[steps - 1]);
    return history.graph();
}

NamedChange takeAndName(History& history, StepId step) {
    const auto namesOf = [&graph = history.graph()](const std::vector<NodeId>& nodes) {
        std::vector<std::string> names;
        names.reserve(nodes.size());
        for (const NodeId id : nodes) names.push_back(graph[id].name);
        return names;
    };
    const Change change = changeOf(history.step(step));
    const NodeId anchor = history.step(step).cause.anchor;
    history.goTo(history.parent(step));
    NamedChange named{.anchor = anchor == NodeId::None ? "" : history.graph()[anchor].name,
                      .removed = namesOf(change.removed)};
    history.goTo(step);
    named.added = namesOf(change.added);
    named.changed = namesOf(change.changed);
    return named;
}

}  // namespace fxlens
