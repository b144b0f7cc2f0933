#include "views/canvas/Marks.h"

namespace fxlens {

void Marks::tally(const DrawingIndex& index) {
    tallies.clear();
    Tally ignored;
    const auto of = [&](NodeId id) -> Tally& {
        const Drawing::Box* box = index.standIn(id);
        return box && box->isGroup() ? tallies[box] : ignored;
    };
    of(selection).selection = true;
    of(pendingAnchor).pending = true;
    for (const NodeId id : matches) ++of(id).matches;
    for (const NodeId id : found) ++of(id).found;
    for (const NodeId id : failing) ++of(id).errors;
    for (const NodeId id : region) ++of(id).region;
    for (const auto& [id, label] : blamed) ++of(id).blamed;
    for (const auto& [id, flag] : flags) of(id).flag = flag.label;
    for (const auto* nodes : {&change.added, &change.removed, &change.changed})
        for (const NodeId id : *nodes) ++of(id).changes;
    if (!coloring || !coloring->isScale()) return;
    for (const auto& [id, mark] : coloring->marks) {
        std::optional<Coloring::Mark>& hottest = of(id).hottest;
        if (!hottest || mark.shade > hottest->shade) hottest = {mark.shade, {}};
    }
}

const Coloring::Mark* Marks::colorMarkOf(const Drawing::Box& box) const {
    if (!isColored() || box.isStub()) return nullptr;
    if (const auto inside = tallies.find(&box); inside != tallies.end()) {
        const std::optional<Coloring::Mark>& hottest = inside->second.hottest;
        return hottest ? &*hottest : nullptr;
    }
    const auto mark = coloring->marks.find(box.node);
    return mark == coloring->marks.end() ? nullptr : &mark->second;
}

}  // namespace fxlens
