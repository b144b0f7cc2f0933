#pragma once

#include <cstdint>
#include <optional>

#include "core/layout/Geometry.h"

namespace fxlens {

/// What one open group holds, ready to be placed: rows, sizes and links, and no text at all.
/// Equal layers of a model give equal levels.
struct Level {
    struct Item {
        int row = 0;
        int left = 0, right = 0;  ///< How far it reaches from its axis.
        int height = 0;           ///< 0 for a port, where a wire enters or leaves the group.
        int outlet = 0;           ///< How far below its top the links leave.
        /// How far from the axis links may arrive. -1 for an open group, which has ports.
        int inlet = 0;

        bool isFrame() const { return inlet < 0; }
    };
    struct Link {
        std::uint32_t from = 0, to = 0;
        int fromPort = 0, toPort = 0;  ///< From the item's axis.
    };

    std::vector<Item> items;
    std::vector<Link> links;  ///< Each leads to a later row.
};

/// A level in which every segment joins two rows that follow each other. The links from one port
/// share a lane, which has a vertex in each row that it passes.
struct Rows {
    struct Vertex {
        int row = 0, left = 0, right = 0;
        std::uint32_t link = 0, step = 0;  ///< Of a lane: its first link, and the rows passed.
        std::vector<std::uint32_t> above, below;  ///< Segments.
    };
    struct Segment {
        std::uint32_t upper = 0, lower = 0;
        int upperPort = 0, lowerPort = 0;
    };

    std::vector<Vertex> vertices;  ///< The level's items come first.
    std::vector<Segment> segments;
    std::vector<std::uint32_t> lastSegments;  ///< One for each link.
    std::size_t count = 0;

    explicit Rows(const Level& level);
};

/// The vertices of each row, from left to right.
using RowOrder = std::vector<std::vector<std::uint32_t>>;
/// For each vertex, the x that it should have, if any.
using PreferredX = std::vector<std::optional<int>>;

struct LevelLayout {
    std::vector<int> x;         ///< The axis of each vertex.
    std::vector<int> y;         ///< The top of each item.
    std::vector<Curve> curves;  ///< One for each link.
    int left = 0, right = 0, height = 0;
};

/// Makes the links as straight as the order allows. What has an anchor moves only if it must.
/// Links bend only between rows, so they cross no item.
LevelLayout placeLevel(const Level& level, const Rows& rows, const RowOrder& order,
                       const PreferredX& anchors = {});

}  // namespace fxlens
