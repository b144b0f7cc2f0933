#include "core/layout/DrawingIndex.h"

#include <algorithm>

namespace fxlens {
namespace {

constexpr double kStripHeight = 512;

std::size_t stripAt(double y) { return static_cast<std::size_t>(std::max(0.0, y) / kStripHeight); }

Rect boundsOf(const Curve& curve) {
    constexpr double arrowhead = 6;
    const auto [left, right] = std::ranges::minmax(curve, {}, &Point::x);
    const auto [top, bottom] = std::ranges::minmax(curve, {}, &Point::y);
    return {left.x - arrowhead, top.y, right.x - left.x + 2 * arrowhead, bottom.y - top.y};
}

}  // namespace

DrawingIndex::DrawingIndex(Drawing drawing) : drawing_(std::move(drawing)) {
    for (std::size_t i = 0; i < drawing_.boxes.size(); ++i) {
        const Drawing::Box& box = drawing_.boxes[i];
        file(boxes_, {box.rect, i});
        if (box.kind != Drawing::Box::Kind::Stub) boxOfNode_[box.node] = i;
    }
    for (std::size_t i = 0; i < drawing_.wires.size(); ++i)
        file(wires_, {boundsOf(drawing_.wires[i].curve), i});
}

std::vector<const Drawing::Box*> DrawingIndex::boxesIn(const Rect& area) const {
    return find(boxes_, drawing_.boxes, area);
}

std::vector<const Drawing::Wire*> DrawingIndex::wiresIn(const Rect& area) const {
    return find(wires_, drawing_.wires, area);
}

const Drawing::Box* DrawingIndex::boxAt(Point point) const {
    const auto boxes = boxesIn({point.x - 1, point.y - 1, 2, 2});
    return boxes.empty() ? nullptr : boxes.front();
}

const Drawing::Box* DrawingIndex::boxOf(NodeId node) const {
    const auto found = boxOfNode_.find(node);
    return found == boxOfNode_.end() ? nullptr : &drawing_.boxes[found->second];
}

void DrawingIndex::file(Strips& strips, const Entry& entry) {
    const std::size_t last = stripAt(entry.bounds.bottom());
    if (last >= strips.size()) strips.resize(last + 1);
    for (std::size_t strip = stripAt(entry.bounds.y); strip <= last; ++strip)
        strips[strip].push_back(entry);
}

template <class Item>
std::vector<const Item*> DrawingIndex::find(const Strips& strips, const std::vector<Item>& items,
                                            const Rect& area) {
    std::vector<const Item*> found;
    const std::size_t first = stripAt(area.y);
    const std::size_t end = std::min(stripAt(area.bottom()) + 1, strips.size());
    for (std::size_t strip = first; strip < end; ++strip)
        for (const Entry& entry : strips[strip])
            // An item in several strips counts in the first that is searched.
            if (std::max(stripAt(entry.bounds.y), first) == strip && entry.bounds.overlaps(area))
                found.push_back(&items[entry.index]);
    return found;
}

}  // namespace fxlens
