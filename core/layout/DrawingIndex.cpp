#include "core/layout/DrawingIndex.h"

#include <algorithm>

namespace fxlens {
namespace {

using Box = Drawing::Box;

constexpr double kStripHeight = 1024;

std::size_t stripAt(double y) { return static_cast<std::size_t>(std::max(0.0, y) / kStripHeight); }

const Rect& boundsOf(const Box& box) { return box.rect; }

Rect boundsOf(const Drawing::Wire& wire) {
    constexpr double arrowhead = 6;
    const auto [left, right] = std::ranges::minmax(wire.curve, {}, &Point::x);
    const double top = wire.curve.front().y;
    return {left.x - arrowhead, top, right.x - left.x + 2 * arrowhead, wire.curve.back().y - top};
}

}  // namespace

DrawingIndex::DrawingIndex(Drawing drawing) : drawing_(std::move(drawing)) {
    for (std::uint32_t i = 0; i < drawing_.boxes.size(); ++i) {
        const Box& box = drawing_.boxes[i];
        if (box.isGroup()) groups_[box.name] = i;
        if (box.kind == Box::Kind::Frame)
            frames_.emplace_back(box.rect, i);
        else
            file(boxes_, box.rect, i);
    }
    for (std::uint32_t i = 0; i < drawing_.wires.size(); ++i)
        file(wires_, boundsOf(drawing_.wires[i]), i);
}

std::vector<const Box*> DrawingIndex::boxesIn(const Rect& area) const {
    return find(boxes_, drawing_.boxes, area);
}

std::vector<const Box*> DrawingIndex::framesIn(const Rect& area) const {
    std::vector<const Box*> found;
    for (const auto& [rect, index] : frames_)
        if (rect.overlaps(area)) found.push_back(&drawing_.boxes[index]);
    return found;
}

std::vector<const Drawing::Wire*> DrawingIndex::wiresIn(const Rect& area) const {
    return find(wires_, drawing_.wires, area);
}

const Box* DrawingIndex::boxAt(Point point) const {
    const Rect spot{point.x - 0.5, point.y - 0.5, 1, 1};
    if (const auto boxes = boxesIn(spot); !boxes.empty()) return std::ranges::max(boxes);
    const auto frames = framesIn(spot);
    return !frames.empty() && point.y < frames.back()->rect.y + kFrameHeaderHeight ? frames.back()
                                                                                   : nullptr;
}

const Box* DrawingIndex::boxOf(NodeId node) const {
    const Box* box = standIn(node);
    return box && box->node == node ? box : nullptr;
}

const Box* DrawingIndex::standIn(NodeId node) const {
    const auto& boxes = drawing_.boxOfNode;
    const bool drawn = indexOf(node) < boxes.size() && boxes[indexOf(node)] != kNoBox;
    return drawn ? &drawing_.boxes[boxes[indexOf(node)]] : nullptr;
}

const Box* DrawingIndex::groupNamed(const std::string& key) const {
    const auto found = groups_.find(key);
    return found == groups_.end() ? nullptr : &drawing_.boxes[found->second];
}

const Box* DrawingIndex::counterpartOf(const Box& box) const {
    return box.node == NodeId::None ? groupNamed(box.name) : boxOf(box.node);
}

void DrawingIndex::file(Strips& strips, const Rect& bounds, std::uint32_t index) {
    const std::size_t last = stripAt(bounds.bottom());
    if (last >= strips.size()) strips.resize(last + 1);
    for (std::size_t strip = stripAt(bounds.y); strip <= last; ++strip)
        strips[strip].push_back(index);
}

template <class Item>
std::vector<const Item*> DrawingIndex::find(const Strips& strips, const std::vector<Item>& items,
                                            const Rect& area) {
    std::vector<const Item*> found;
    const std::size_t first = stripAt(area.y);
    const std::size_t end = std::min(stripAt(area.bottom()) + 1, strips.size());
    for (std::size_t strip = first; strip < end; ++strip) {
        for (const std::uint32_t index : strips[strip]) {
            const Rect bounds = boundsOf(items[index]);
            // An item in several strips counts in the first that is searched.
            if (std::max(stripAt(bounds.y), first) == strip && bounds.overlaps(area))
                found.push_back(&items[index]);
        }
    }
    return found;
}

}  // namespace fxlens
