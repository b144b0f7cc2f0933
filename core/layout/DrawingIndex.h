#pragma once

#include <unordered_map>

#include "core/layout/Drawing.h"

namespace fxlens {

/// A drawing that can say quickly what lies where. Drawings are tall and narrow, so it files
/// things by horizontal strip.
class DrawingIndex {
public:
    explicit DrawingIndex(Drawing drawing);

    const Drawing& drawing() const { return drawing_; }
    std::vector<const Drawing::Box*> boxesIn(const Rect& area) const;
    std::vector<const Drawing::Wire*> wiresIn(const Rect& area) const;
    /// These two return null if there is none.
    const Drawing::Box* boxAt(Point point) const;
    const Drawing::Box* boxOf(NodeId node) const;

private:
    struct Entry {
        Rect bounds;
        std::size_t index;
    };
    using Strips = std::vector<std::vector<Entry>>;

    static void file(Strips& strips, const Entry& entry);
    template <class Item>
    static std::vector<const Item*> find(const Strips& strips, const std::vector<Item>& items,
                                         const Rect& area);

    Drawing drawing_;
    Strips boxes_, wires_;
    std::unordered_map<NodeId, std::size_t> boxOfNode_;
};

}  // namespace fxlens
