#include "core/layout/LayoutEngine.h"

#include <algorithm>
#include <limits>

#include "core/layout/BandPlan.h"

namespace fxlens {
namespace {

constexpr std::size_t kMaxCachedBands = 4096;
constexpr double kBandGap = 24;
constexpr double kMargin = 24;

double middleOf(const BandLayout& layout) {
    const auto [left, right] = std::ranges::minmax(layout.centers, {}, &Point::x);
    return (left.x + right.x) / 2;
}

/// Moves the bands below each other, and sideways so that the wires between them run straight.
void stack(const BandPlan& plan, std::vector<BandLayout>& layouts) {
    std::vector<double> drift(layouts.size()), passing(layouts.size());
    for (const auto& links : plan.wires) {
        if (links.size() < 2) continue;
        drift[links[1].band] += layouts[links[0].band].curves[links[0].index].back().x -
                                layouts[links[1].band].curves[links[1].index].front().x;
        ++passing[links[1].band];
    }
    Point origin;
    for (std::size_t band = 0; band < layouts.size(); ++band) {
        BandLayout& layout = layouts[band];
        // Following the wires alone, a long model would wander off sideways.
        constexpr double slack = 300;
        const double centered = -middleOf(layout);
        const double wish = passing[band] > 0 ? origin.x + drift[band] / passing[band] : centered;
        const double x = std::clamp(wish, centered - slack, centered + slack);
        origin = {x, origin.y + kBandGap + std::min(std::abs(x - wish) / 4, 3 * kBandGap)};
        const auto shift = [&](Point& point) { point = {point.x + origin.x, point.y + origin.y}; };
        std::ranges::for_each(layout.centers, shift);
        for (Curve& curve : layout.curves) std::ranges::for_each(curve, shift);
        origin.y += layout.height;
    }
}

void assemble(const BandPlan& plan, const std::vector<BandLayout>& layouts, Drawing& drawing) {
    for (std::size_t box = 0; box < drawing.boxes.size(); ++box) {
        const Point center = layouts[plan.boxes[box].band].centers[plan.boxes[box].index];
        Rect& rect = drawing.boxes[box].rect;
        rect.x = center.x - rect.width / 2;
        rect.y = center.y - rect.height / 2;
    }
    for (std::size_t wire = 0; wire < drawing.wires.size(); ++wire) {
        Curve& curve = drawing.wires[wire].curve;
        for (const auto [band, link] : plan.wires[wire]) {
            const Curve& piece = layouts[band].curves[link];
            if (curve.empty())
                curve.push_back(piece.front());
            else
                extendDownTo(curve, piece.front());
            curve.insert(curve.end(), piece.begin() + 1, piece.end());
        }
    }
}

/// Puts the top left corner at the origin.
void frame(Drawing& drawing) {
    constexpr double far = std::numeric_limits<double>::max();
    Point low{far, far}, high{-far, -far};
    const auto include = [&](Point point) {
        low = {std::min(low.x, point.x), std::min(low.y, point.y)};
        high = {std::max(high.x, point.x), std::max(high.y, point.y)};
    };
    for (const Drawing::Box& box : drawing.boxes) {
        include({box.rect.x, box.rect.y});
        include({box.rect.right(), box.rect.bottom()});
    }
    for (const Drawing::Wire& wire : drawing.wires) std::ranges::for_each(wire.curve, include);

    const auto shift = [&](auto& corner) {
        corner.x += kMargin - low.x;
        corner.y += kMargin - low.y;
    };
    for (Drawing::Box& box : drawing.boxes) shift(box.rect);
    for (Drawing::Wire& wire : drawing.wires) std::ranges::for_each(wire.curve, shift);
    drawing.bounds = {0, 0, high.x - low.x + 2 * kMargin, high.y - low.y + 2 * kMargin};
}

}  // namespace

Drawing LayoutEngine::layOut(Drawing diagram, const Progress& progress) {
    if (diagram.boxes.empty()) return diagram;
    const BandPlan plan = planBands(diagram);
    std::vector<BandLayout> layouts;
    for (const Band& band : plan.bands) {
        progress.report(layouts.size(), plan.bands.size());
        layouts.push_back(layOutBand(band, diagram.problem, progress.stop));
    }
    stack(plan, layouts);
    assemble(plan, layouts, diagram);
    frame(diagram);
    return diagram;
}

BandLayout LayoutEngine::layOutBand(const Band& band, std::string& problem,
                                    const std::stop_token& stop) {
    std::string request = encode(band);
    if (const auto known = cache_.find(request); known != cache_.end()) return known->second;
    if (!problem.empty()) return layOutInRows(band);
    try {
        // Held here while a request is out: after a cancel, its late answer must not be read.
        auto child = child_ ? std::move(child_)
                            : std::make_unique<ChildProcess>(worker_, "the layout process");
        child->send(request);
        BandLayout layout = decodeLayout(child->receive(patience_, stop), band);
        child_ = std::move(child);
        if (cache_.size() == kMaxCachedBands) cache_.clear();
        return cache_[std::move(request)] = std::move(layout);
    } catch (const std::runtime_error& error) {
        problem = std::string("Drawn in plain rows, because ") + error.what();
        return layOutInRows(band);
    }
}

}  // namespace fxlens
