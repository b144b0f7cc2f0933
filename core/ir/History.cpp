#include "core/ir/History.h"

#include <algorithm>
#include <utility>

namespace fxlens {

History::History(Graph graph) : graph_(std::move(graph)), entries_(1) {}

StepId History::commit(Step step) {
    for (const StepId child : children(current_)) {
        if (entry(child).step.cause == step.cause && entry(child).step.edits == step.edits) {
            goTo(child);
            return current_;
        }
    }
    step.inverse = replay(graph_, step.edits);
    const auto id = static_cast<StepId>(entries_.size());
    entries_.push_back({std::move(step), current_, entry(current_).depth + 1});
    Entry& from = entries_[indexOf(current_)];
    from.children.push_back(id);
    from.latestChild = id;
    return current_ = id;
}

void History::goTo(StepId target) {
    const Path path = pathBetween(current_, target);
    for (const StepId id : path.undone) replay(graph_, step(id).inverse);
    for (const StepId id : path.redone) {
        replay(graph_, step(id).edits);
        entries_[indexOf(parent(id))].latestChild = id;
    }
    current_ = target;
}

std::vector<StepId> History::line() const {
    std::vector<StepId> steps;
    for (StepId id = entries_[0].latestChild; id != StepId::None; id = entry(id).latestChild)
        steps.push_back(id);
    return steps;
}

Edits History::route(StepId from, StepId to) const {
    const Path path = pathBetween(from, to);
    Edits edits;
    for (const StepId id : path.undone)
        std::ranges::copy(step(id).inverse, std::back_inserter(edits));
    for (const StepId id : path.redone)
        std::ranges::copy(step(id).edits, std::back_inserter(edits));
    return edits;
}

History::Path History::pathBetween(StepId from, StepId to) const {
    Path path;
    while (from != to) {
        if (entry(from).depth >= entry(to).depth)
            path.undone.push_back(std::exchange(from, parent(from)));
        else
            path.redone.push_back(std::exchange(to, parent(to)));
    }
    std::ranges::reverse(path.redone);
    return path;
}

}  // namespace fxlens
