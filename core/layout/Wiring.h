#pragma once

#include <set>

#include "core/layout/Diagram.h"

namespace fxlens {

/// Which edges of a diagram are drawn, and the rows of its boxes.
struct Wiring {
    /// The boxes directly in each frame, by its group. The last entry is for those in none.
    std::vector<std::vector<std::uint32_t>> children;
    std::vector<int> rows;  ///< For each of these, counted from 0 within its frame.
    /// The values on the wires from each folded group.
    std::map<std::uint32_t, std::set<NodeId>> carried;

    static std::size_t levelOf(const Drawing& drawing, std::uint32_t frame) {
        return frame == kNoBox ? drawing.groups.size() : drawing.boxes[frame].group;
    }
};

/// Rows that were worked out before, by the structure of their frame.
using RowCache = std::unordered_map<std::string, std::vector<int>>;

/// Adds a wire for all edges between two boxes, or else stubs: where the way is long or crowded,
/// where it leads from forward to backward, and for a value that goes everywhere.
Wiring wire(Diagram& diagram, const Graph& graph, RowCache& cache);

}  // namespace fxlens
