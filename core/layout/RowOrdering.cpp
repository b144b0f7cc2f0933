#include "core/layout/RowOrdering.h"

#include <algorithm>
#include <ranges>

namespace fxlens {
namespace {

constexpr int kSweeps = 8, kMaxSwapRounds = 6;

class Untangler {
public:
    Untangler(const Rows& rows, RowOrder order)
        : rows_(rows), order_(std::move(order)), place_(rows.vertices.size()), key_(place_) {
        for (const auto& row : order_) number(row);
    }

    const RowOrder& order() const { return order_; }

    std::size_t crossings() const {
        std::size_t count = 0;
        for (const auto& row : order_)
            for (std::size_t i = 0; i < row.size(); ++i)
                for (std::size_t j = i + 1; j < row.size(); ++j)
                    count += crossingsOf(row[i], row[j], false);
        return count;
    }

    /// Sorts each row by the mean place of its neighbours in the row before.
    void sweep(bool down) {
        for (std::size_t i = 0; i < order_.size(); ++i) {
            auto& row = order_[down ? i : order_.size() - 1 - i];
            std::vector<std::uint32_t> movable;
            for (const std::uint32_t vertex : row) {
                const auto& segments = segmentsOf(vertex, down);
                if (segments.empty()) continue;
                double sum = 0;
                for (const std::uint32_t segment : segments) sum += farEnd(segment, down);
                key_[vertex] = sum / static_cast<double>(segments.size());
                movable.push_back(vertex);
            }
            std::ranges::stable_sort(movable, {}, [this](std::uint32_t v) { return key_[v]; });
            auto next = movable.begin();
            for (std::uint32_t& vertex : row)
                if (!segmentsOf(vertex, down).empty()) vertex = *next++;
            number(row);
        }
    }

    /// With `onTies`, also swaps that gain nothing at once, which moves a crossing along a lane.
    bool swapNeighbours(bool onTies) {
        bool gained = false;
        for (auto& row : order_) {
            for (std::size_t i = 1; i < row.size(); ++i) {
                const std::uint32_t a = row[i - 1], b = row[i];
                const std::size_t now = crossingsOf(a, b, true) + crossingsOf(a, b, false);
                if (now == 0) continue;
                const std::size_t then = crossingsOf(b, a, true) + crossingsOf(b, a, false);
                if (then > now || (then == now && !onTies)) continue;
                gained = gained || then < now;
                std::swap(row[i - 1], row[i]);
                std::swap(place_[a], place_[b]);
            }
        }
        return gained;
    }

private:
    void number(const std::vector<std::uint32_t>& row) {
        for (std::size_t i = 0; i < row.size(); ++i) place_[row[i]] = static_cast<double>(i);
    }

    const std::vector<std::uint32_t>& segmentsOf(std::uint32_t vertex, bool above) const {
        return above ? rows_.vertices[vertex].above : rows_.vertices[vertex].below;
    }

    /// The place of a segment's upper or lower end, with its port as a fraction.
    double farEnd(std::uint32_t index, bool upper) const {
        const Rows::Segment& segment = rows_.segments[index];
        const std::uint32_t vertex = upper ? segment.upper : segment.lower;
        const int port = upper ? segment.upperPort : segment.lowerPort;
        if (port == 0) return place_[vertex];
        const Rows::Vertex& size = rows_.vertices[vertex];
        return place_[vertex] + 0.4 * port / (std::abs(size.left) + std::abs(size.right) + 1);
    }

    std::size_t crossingsOf(std::uint32_t left, std::uint32_t right, bool above) const {
        std::size_t count = 0;
        for (const std::uint32_t a : segmentsOf(left, above))
            for (const std::uint32_t b : segmentsOf(right, above))
                count += farEnd(a, above) > farEnd(b, above) ? 1 : 0;
        return count;
    }

    const Rows& rows_;
    RowOrder order_;
    std::vector<double> place_, key_;
};

}  // namespace

RowOrder orderByPreferredX(const Rows& rows, PreferredX preferred) {
    RowOrder order(rows.count);
    for (std::uint32_t vertex = 0; vertex < rows.vertices.size(); ++vertex)
        order[static_cast<std::size_t>(rows.vertices[vertex].row)].push_back(vertex);
    if (preferred.empty()) return order;
    const auto follow = [&](const std::vector<std::uint32_t>& row, bool above) {
        for (const std::uint32_t vertex : row) {
            if (preferred[vertex]) continue;
            int sum = 0, count = 0;
            const Rows::Vertex& own = rows.vertices[vertex];
            for (const std::uint32_t index : above ? own.above : own.below) {
                const Rows::Segment& segment = rows.segments[index];
                const std::optional<int> x = preferred[above ? segment.upper : segment.lower];
                if (!x) continue;
                sum += *x + (above ? segment.upperPort : segment.lowerPort);
                ++count;
            }
            if (count > 0) preferred[vertex] = sum / count;
        }
    };
    for (const auto& row : order) follow(row, true);
    for (const auto& row : std::views::reverse(order)) follow(row, false);
    for (auto& row : order)
        std::ranges::stable_sort(row, {},
                                 [&](std::uint32_t v) { return preferred[v].value_or(0); });
    return order;
}

std::size_t untangle(const Rows& rows, RowOrder& order) {
    Untangler untangler(rows, order);
    std::size_t fewest = untangler.crossings();
    for (int sweep = 0; sweep < kSweeps && fewest > 0; ++sweep) {
        untangler.sweep(sweep % 2 == 0);
        for (int round = 0; round < kMaxSwapRounds; ++round)
            if (!untangler.swapNeighbours(sweep % 4 >= 2)) break;
        if (const std::size_t crossings = untangler.crossings(); crossings < fewest) {
            fewest = crossings;
            order = untangler.order();
        }
    }
    return fewest;
}

}  // namespace fxlens
