#pragma once

#include <string>

#include "core/layout/Geometry.h"

namespace fxlens {

/// A piece of a graph that is small enough for dot: sizes and edges, and no text at all.
struct Band {
    struct Item {
        /// Entries line the top and exits the bottom; wires pass through them between bands.
        enum class Role : char { Box = 'b', Entry = 'i', Exit = 'o' };
        Role role = Role::Box;
        double width = 0, height = 0;
    };
    struct Link {
        std::size_t from = 0, to = 0;
    };

    std::vector<Item> items;
    std::vector<Link> links;  ///< Free of cycles.
};

struct BandLayout {
    std::vector<Point> centers;  ///< One for each item.
    std::vector<Curve> curves;   ///< One for each link.
    double height = 0;
};

constexpr double kRankGap = 26;
constexpr double kItemGap = 16;

// The lines that the layout process reads and writes. Equal bands give equal lines, so a band's
// line is also its key in the cache. The decoders throw std::runtime_error.
std::string encode(const Band& band);
std::string encode(const BandLayout& layout);
Band decodeBand(const std::string& line);
BandLayout decodeLayout(const std::string& line, const Band& of);

/// A row for each item: as low as its users allow, and never above an input.
std::vector<int> ranksOf(const Band& band);

/// Rows of boxes with direct curves. Plain, but it cannot fail, so it stands in when dot does.
BandLayout layOutInRows(const Band& band);

}  // namespace fxlens
