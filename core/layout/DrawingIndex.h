#pragma once

#include "core/layout/Drawing.h"

namespace fxlens {

/// A drawing that can say quickly what lies where. Drawings are tall and narrow, so it files
/// things by horizontal strip.
class DrawingIndex {
public:
    explicit DrawingIndex(Drawing drawing);

    const Drawing& drawing() const { return drawing_; }
    /// Without frames, and in the order of the drawing within a strip.
    std::vector<const Drawing::Box*> boxesIn(const Rect& area) const;
    /// From the outside in.
    std::vector<const Drawing::Box*> framesIn(const Rect& area) const;
    std::vector<const Drawing::Wire*> wiresIn(const Rect& area) const;

    // The rest return null if there is none.

    /// A frame counts only with its header.
    const Drawing::Box* boxAt(Point point) const;
    /// The node's own.
    const Drawing::Box* boxOf(NodeId node) const;
    /// Its own, or the folded group that holds it.
    const Drawing::Box* standIn(NodeId node) const;
    const Drawing::Box* groupNamed(const std::string& key) const;
    /// The same node or group as a box of another drawing. For a stub, that which it hangs on.
    const Drawing::Box* counterpartOf(const Drawing::Box& box) const;
    const Drawing::Box* parentOf(const Drawing::Box& box) const {
        return box.parent == kNoBox ? nullptr : &drawing_.boxes[box.parent];
    }

private:
    using Strips = std::vector<std::vector<std::uint32_t>>;

    static void file(Strips& strips, const Rect& bounds, std::uint32_t index);
    template <class Item>
    static std::vector<const Item*> find(const Strips& strips, const std::vector<Item>& items,
                                         const Rect& area);

    Drawing drawing_;
    Strips boxes_, wires_;
    std::vector<std::pair<Rect, std::uint32_t>> frames_;
    std::unordered_map<std::string, std::uint32_t> groups_;
};

}  // namespace fxlens
