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

/// A chain of cubic Béziers: the start, then two controls and an end for each.
using Curve = std::vector<Point>;

/// Continues a curve to a point below its end, leaving and arriving vertically.
inline void extendDownTo(Curve& curve, Point end) {
    const Point start = curve.back();
    const double middle = (start.y + end.y) / 2;
    curve.insert(curve.end(), {{start.x, middle}, {end.x, middle}, end});
}

}  // namespace fxlens
