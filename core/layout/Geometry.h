#pragma once

#include <vector>

/// In pixels at 100% zoom, with y growing downward.
namespace fxlens {

struct Point {
    double x = 0, y = 0;
    bool operator==(const Point&) const = default;
};

struct Rect {
    double x = 0, y = 0, width = 0, height = 0;

    double right() const { return x + width; }
    double bottom() const { return y + height; }
    Point center() const { return {x + width / 2, y + height / 2}; }
    bool overlaps(const Rect& other) const {
        return x < other.right() && other.x < right() && y < other.bottom() && other.y < bottom();
    }
    bool operator==(const Rect&) const = default;
};

/// The corners of a wire, from top to bottom. Two that are not in line are joined by an S, which
/// leaves and arrives vertically and stays in the rectangle between them.
using Curve = std::vector<Point>;

inline void extendDownTo(Curve& curve, Point end) {
    const std::size_t count = curve.size();
    if (count >= 2 && curve[count - 2].x == end.x && curve.back().x == end.x)
        curve.back() = end;
    else if (count == 0 || curve.back() != end)
        curve.push_back(end);
}

/// A point of that S, for `t` from 0 to 1. It is a cubic Bézier with both controls at half height.
inline Point pointBetween(Point start, Point end, double t) {
    const double across = t * t * (3 - 2 * t), down = t * (1.5 - 1.5 * t + t * t);
    return {start.x + (end.x - start.x) * across, start.y + (end.y - start.y) * down};
}

}  // namespace fxlens
