#include "core/report/Figure.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/report/Markup.h"

namespace fxlens::report {
namespace {

using Box = Drawing::Box;
using Kind = Box::Kind;

class FigureWriter {
public:
    FigureWriter(const Drawing& drawing, const Change& change)
        : drawing_(drawing), change_(change) {}

    std::string write(std::string_view side, std::string_view caption) && {
        const Rect& bounds = drawing_.bounds;
        // The figure may shrink the drawing so far, before it takes a row of its own.
        constexpr double kLeastScale = 0.75;
        svg_ = fmt::format(
            R"(<figure class="{3}" style="flex-basis:{2:.0f}px"><figcaption>{4}</figcaption>)"
            R"(<svg width="{0:.0f}" viewBox="0 0 {0:.0f} {1:.0f}">)",
            bounds.right(), bounds.bottom(), kLeastScale * bounds.right(), side, asMarkup(caption));
        for (const Box& box : drawing_.boxes)
            if (box.kind == Kind::Frame) writeGroup(box);
        for (const Drawing::Wire& wire : drawing_.wires) writeWire(wire);
        for (const Box& box : drawing_.boxes) {
            if (box.kind == Kind::Folded)
                writeGroup(box);
            else if (box.isStub() || box.kind == Kind::Inlined)
                writeAttachment(box);
            else if (box.kind != Kind::Frame)
                writeNode(box);
        }
        return std::move(svg_) + "</svg></figure>";
    }

private:
    /// " added", " removed", " changed" or nothing, to append to a list of classes.
    std::string_view fateOf(const Box& box) const {
        const auto isIn = [&](const std::vector<NodeId>& nodes) {
            return std::ranges::binary_search(nodes, box.node);
        };
        return isIn(change_.added)     ? " added"
               : isIn(change_.removed) ? " removed"
               : isIn(change_.changed) ? " changed"
                                       : "";
    }

    void open(std::string_view classes, const Rect& rect, double radius) {
        svg_ += fmt::format(
            R"(<g class="{}"><rect x="{:.0f}" y="{:.0f}" width="{:.0f}" height="{:.0f}" rx="{:.0f}"/>)",
            classes, rect.x, rect.y, rect.width, rect.height, radius);
    }

    /// `at.y` is at half the text's height.
    void text(Point at, std::string_view classes, std::string_view content) {
        if (content.empty()) return;
        svg_ += fmt::format(R"(<text x="{:.0f}" y="{:.0f}" class="{}">{}</text>)", at.x, at.y + 4,
                            classes, asMarkup(content));
    }

    void shapeBelow(const Box& box) {
        text({box.rect.center().x + 6, box.rect.bottom() + kShapeHeight / 2}, "left", box.shape);
    }

    void writeWire(const Drawing::Wire& wire) {
        if (wire.curve.size() < 2) return;
        svg_ += fmt::format(R"(<path d="M{:.0f} {:.0f})", wire.curve[0].x, wire.curve[0].y);
        for (std::size_t i = 1; i < wire.curve.size(); ++i) {
            const Point from = wire.curve[i - 1], to = wire.curve[i];
            svg_ += from.x == to.x ? fmt::format("V{:.0f}", to.y)
                                   : fmt::format("C{0:.0f} {1:.0f} {2:.0f} {1:.0f} {2:.0f} {3:.0f}",
                                                 from.x, (from.y + to.y) / 2, to.x, to.y);
        }
        svg_ += R"(m-3-5 3 5 3-5"/>)";
    }

    void writeNode(const Box& box) {
        const Rect& rect = box.rect;
        const std::string_view fate = fateOf(box);
        const bool operation = box.kind == Kind::Operation;
        open(fmt::format("node f{}{}", indexOf(operation ? box.family : Family::Other), fate), rect,
             operation ? 6 : kTitleHeight / 2);
        text({rect.center().x, rect.y + kTitleHeight / 2}, "title", box.title);
        text({rect.center().x, rect.y + kTitleHeight + 2}, "middle", box.detail);
        shapeBelow(box);
        if (!fate.empty()) text({rect.center().x - 8, rect.bottom() + 8}, "tag", fate.substr(1));
        svg_ += "</g>";
    }

    /// A stub, or a parameter's row.
    void writeAttachment(const Box& box) {
        const Rect& rect = box.rect;
        const double middle = rect.center().y;
        if (box.isStub()) {
            open("stub", rect, rect.height / 2);
            text(rect.center(), "middle", box.title);
            svg_ += fmt::format(R"(<path d="M{:.0f} {:.0f}h{:.0f}m-4-3 4 3-4 3"/>)",
                                box.kind == Kind::InStub ? rect.right() : rect.x - kStubGap, middle,
                                kStubGap);
        } else {
            open("row", {rect.x + 2, rect.y, rect.width - 4, rect.height - 2}, 4);
            text({rect.x + kBoxPadding - 2, middle - 1}, "left", box.title);
            text({rect.right() - kBoxPadding + 2, middle - 1}, "right", box.shape);
        }
        svg_ += "</g>";
    }

    void writeGroup(const Box& box) {
        const Drawing::Group& group = drawing_.groups.at(box.group);
        const Rect& rect = box.rect;
        const double left = rect.x + kBoxPadding;
        open(box.kind == Kind::Frame ? "frame" : "folded", rect, 8);
        text({left, rect.y + kTitleHeight / 2}, "heading",
             group.repeats > 0 ? fmt::format("{} ×{}", box.title, group.repeats) : box.title);
        if (box.kind == Kind::Folded) {
            text({left, rect.y + kTitleHeight + 5}, "left", box.detail);
            text({left, rect.bottom() - 16}, "left", group.totals);
            shapeBelow(box);
        }
        svg_ += "</g>";
    }

    const Drawing& drawing_;
    const Change& change_;
    std::string svg_;
};

}  // namespace

std::string figureOf(const Drawing& drawing, std::string_view side, std::string_view caption,
                     const Change& change) {
    return FigureWriter(drawing, change).write(side, caption);
}

}  // namespace fxlens::report
