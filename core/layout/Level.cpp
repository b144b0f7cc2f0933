#include "core/layout/Level.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <ranges>

#include "core/layout/NetworkSimplex.h"

namespace fxlens {
namespace {

constexpr int kItemGap = 16, kLaneGap = 12, kInletGap = 14, kSimilarWidth = 100;
constexpr int kRowGap = 18, kPortGap = 8, kMaxBendHeight = 44;
// Weights. The pull to the middle straightens out a long chain that would wander off sideways.
constexpr int kMiddlePull = 24, kLinkPull = 400, kLanePull = 3200, kItemAnchor = 20'000,
              kLaneAnchor = 300;

std::vector<int> axesOf(const Level& level, const Rows& rows, const RowOrder& order,
                        const PreferredX& anchors) {
    const auto isBox = [&](std::size_t vertex) {
        return vertex < level.items.size() && level.items[vertex].height > 0;
    };
    const auto isFrame = [&](std::size_t vertex) {
        return isBox(vertex) && level.items[vertex].isFrame();
    };
    NetworkSimplex spacing(rows.vertices.size());
    for (const auto& row : order)
        for (std::size_t i = 1; i < row.size(); ++i)
            spacing.separate(row[i - 1], row[i],
                             rows.vertices[row[i - 1]].right + rows.vertices[row[i]].left +
                                 (isBox(row[i - 1]) || isBox(row[i]) ? kItemGap : kLaneGap));
    for (const auto& [upper, lower, upperPort, lowerPort] : rows.segments) {
        const bool only =
            rows.vertices[upper].below.size() == 1 && rows.vertices[lower].above.size() == 1;
        const int weight = !isBox(upper) && !isBox(lower)         ? kLanePull
                           : only && isBox(upper) && isBox(lower) ? 3 * kLinkPull
                           : isBox(upper) && isBox(lower)         ? kLinkPull + kLinkPull / 4
                                                                  : kLinkPull;
        // Following their ports, the layers of a model would make a staircase.
        const bool stacked =
            isFrame(upper) && isFrame(lower) &&
            std::abs(level.items[upper].left - level.items[lower].left) < kSimilarWidth;
        spacing.pull(upper, lower, stacked ? 0 : upperPort - lowerPort, weight);
    }
    for (std::size_t vertex = 0; vertex < rows.vertices.size(); ++vertex) {
        if (const auto anchor = anchors.empty() ? std::nullopt : anchors[vertex])
            spacing.pull(spacing.origin(), vertex, *anchor,
                         isBox(vertex) ? kItemAnchor : kLaneAnchor);
        else if (isBox(vertex))
            spacing.pull(spacing.origin(), vertex, 0, kMiddlePull);
    }
    return std::move(spacing).solve();
}

/// Where each segment ends. Those into one box keep their order and come straight down if they can.
std::vector<int> arrivalsOf(const Level& level, const Rows& rows, const std::vector<int>& x) {
    std::vector<int> arrivals;
    arrivals.reserve(rows.segments.size());
    for (const Rows::Segment& segment : rows.segments)
        arrivals.push_back(x[segment.lower] + segment.lowerPort);
    const auto startOf = [&](std::uint32_t segment) {
        return x[rows.segments[segment].upper] + rows.segments[segment].upperPort;
    };
    for (std::size_t item = 0; item < level.items.size(); ++item) {
        const int reach = level.items[item].inlet, axis = x[item];
        std::vector<std::uint32_t> above = rows.vertices[item].above;
        if (reach <= 0 || above.empty()) continue;
        std::ranges::stable_sort(above, {}, startOf);
        const int gap = std::min(kInletGap, 2 * reach / static_cast<int>(above.size()));
        const int aside = above.size() == 1 ? 0 : std::min(reach, 2 * kInletGap);
        int least = axis - reach, most = axis + reach;
        for (const std::uint32_t segment : above) {
            const int off = startOf(segment) - axis;
            const int wanted = axis + (std::abs(off) <= reach ? off : off < 0 ? -aside : aside);
            least = (arrivals[segment] = std::max(wanted, least)) + gap;
        }
        for (const std::uint32_t segment : std::views::reverse(above))
            most = (arrivals[segment] = std::min(arrivals[segment], most)) - gap;
    }
    return arrivals;
}

}  // namespace

Rows::Rows(const Level& level) {
    vertices.reserve(level.items.size());
    for (const Level::Item& item : level.items) {
        vertices.push_back({item.row, item.left, item.right});
        count = std::max(count, static_cast<std::size_t>(item.row) + 1);
    }
    const auto join = [this](const Segment& segment) {
        const auto index = static_cast<std::uint32_t>(segments.size());
        vertices[segment.upper].below.push_back(index);
        vertices[segment.lower].above.push_back(index);
        segments.push_back(segment);
        return index;
    };
    std::map<std::pair<std::uint32_t, int>, std::vector<std::uint32_t>> lanes;
    for (std::uint32_t index = 0; index < level.links.size(); ++index) {
        const Level::Link& link = level.links[index];
        const int top = level.items[link.from].row;
        const auto span = static_cast<std::size_t>(level.items[link.to].row - top);
        std::vector<std::uint32_t>& lane = lanes[{link.from, link.fromPort}];
        if (lane.empty()) lane.push_back(link.from);
        while (lane.size() < span) {
            const auto step = static_cast<std::uint32_t>(lane.size());
            const auto vertex = static_cast<std::uint32_t>(vertices.size());
            vertices.push_back({top + static_cast<int>(step), 0, 0, index, step});
            join({lane.back(), vertex, step == 1 ? link.fromPort : 0, 0});
            lane.push_back(vertex);
        }
        lastSegments.push_back(
            join({lane[span - 1], link.to, span == 1 ? link.fromPort : 0, link.toPort}));
    }
}

LevelLayout placeLevel(const Level& level, const Rows& rows, const RowOrder& order,
                       const PreferredX& anchors) {
    LevelLayout layout{.x = axesOf(level, rows, order, anchors)};
    if (layout.x.empty()) return layout;
    layout.left = layout.right = layout.x[0];
    for (std::size_t vertex = 0; vertex < layout.x.size(); ++vertex) {
        layout.left = std::min(layout.left, layout.x[vertex] - rows.vertices[vertex].left);
        layout.right = std::max(layout.right, layout.x[vertex] + rows.vertices[vertex].right);
    }
    const std::vector<int> arrivals = arrivalsOf(level, rows, layout.x);
    const auto startOf = [&](const Rows::Segment& segment) {
        return layout.x[segment.upper] + segment.upperPort;
    };
    const auto rowOf = [&](std::size_t vertex) {
        return static_cast<std::size_t>(rows.vertices[vertex].row);
    };

    std::vector<int> heights(rows.count), bends(rows.count), tops(rows.count);
    for (std::size_t item = 0; item < level.items.size(); ++item)
        heights[rowOf(item)] = std::max(heights[rowOf(item)], level.items[item].height);
    for (std::size_t i = 0; i < rows.segments.size(); ++i) {
        int& bend = bends[rowOf(rows.segments[i].lower)];
        bend = std::max(bend, std::abs(arrivals[i] - startOf(rows.segments[i])));
    }
    for (std::size_t row = 1; row < rows.count; ++row) {
        // In steps, so that a small change sideways moves nothing below it.
        const int extra = std::min((bends[row] + 150) / 160 * 11, kMaxBendHeight);
        const bool ports = heights[row] == 0 || heights[row - 1] == 0;
        tops[row] = tops[row - 1] + heights[row - 1] + (ports ? kPortGap : kRowGap) + extra;
    }
    layout.height = tops.back() + heights.back();
    for (std::size_t item = 0; item < level.items.size(); ++item)
        layout.y.push_back(tops[rowOf(item)]);

    const auto point = [](int x, int y) {
        return Point{static_cast<double>(x), static_cast<double>(y)};
    };
    std::vector<std::uint32_t> way;
    for (std::size_t link = 0; link < level.links.size(); ++link) {
        const std::uint32_t from = level.links[link].from;
        way = {rows.lastSegments[link]};
        while (rows.segments[way.back()].upper != from)
            way.push_back(rows.vertices[rows.segments[way.back()].upper].above[0]);
        Curve& curve = layout.curves.emplace_back();
        curve.push_back(
            point(startOf(rows.segments[way.back()]), layout.y[from] + level.items[from].outlet));
        for (const std::uint32_t index : std::views::reverse(way)) {
            const Rows::Segment& segment = rows.segments[index];
            const std::size_t row = rowOf(segment.upper);
            extendDownTo(curve, point(startOf(segment), tops[row] + heights[row]));
            extendDownTo(curve, point(arrivals[index], tops[row + 1]));
        }
    }
    return layout;
}

}  // namespace fxlens
