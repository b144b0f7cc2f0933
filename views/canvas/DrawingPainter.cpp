#include "views/canvas/DrawingPainter.h"

#include <QPainter>
#include <QPainterPath>
#include <algorithm>

#include "views/common/Text.h"

namespace fxlens {
namespace {

using Box = Drawing::Box;

constexpr double kTextZoom = 0.4;
constexpr double kShapeZoom = 0.15;
constexpr double kTagReach = 260;  // how far a tag may stick out of its box

QPointF pointOf(Point point) { return {point.x, point.y}; }
bool holds(const std::vector<NodeId>& sorted, NodeId id) {
    return std::ranges::binary_search(sorted, id);
}

class DrawingPainter {
public:
    DrawingPainter(QPainter& painter, const Drawing& drawing, double zoom, const Theme& theme,
                   const Marks& marks)
        : painter_(painter), drawing_(drawing), zoom_(zoom), theme_(theme), marks_(marks) {
        titleFont_.setBold(true);
        tagFont_.setBold(true);
    }

    void paintFromAfar(const std::vector<const Drawing::Wire*>& wires,
                       const std::vector<const Box*>& boxes) {
        QList<QLineF> lines;
        for (const Drawing::Wire* wire : wires)
            lines.append({pointOf(wire->curve.front()), pointOf(wire->curve.back())});
        painter_.setPen(QPen(theme_.wash(theme_.wire, 0.5F), 0));
        painter_.drawLines(lines);
        for (const Box* box : boxes)
            if (box->kind != Box::Kind::Stub)
                painter_.fillRect(toQt(box->rect), theme_.wash(inkOf(*box), 0.75F));
    }

    void paintWire(const Drawing::Wire& wire) {
        const NodeId from = drawing_.boxes[wire.from].node, to = drawing_.boxes[wire.to].node;
        QPen pen(theme_.wire, 1.2);
        if (wire.removed)
            pen = QPen(theme_.removed, 1.2, Qt::DashLine);
        else if (from != to && holds(marks_.pending, from) && holds(marks_.pending, to))
            pen = QPen(theme_.pending, 2.2);
        else if (from == marks_.selection || to == marks_.selection)
            pen = QPen(theme_.selection, 2);

        const Curve& curve = wire.curve;
        QPainterPath path(pointOf(curve[0]));
        for (std::size_t i = 1; i + 2 < curve.size(); i += 3)
            path.cubicTo(pointOf(curve[i]), pointOf(curve[i + 1]), pointOf(curve[i + 2]));
        painter_.strokePath(path, pen);
        if (zoom_ < kTextZoom) return;

        QLineF back(pointOf(curve.back()), pointOf(curve[curve.size() - 2]));
        if (back.length() < 0.1) back.setP2(back.p1() - QPointF(0, 1));
        back.setLength(7);
        const QPointF side(back.dy() * 0.45, -back.dx() * 0.45);
        painter_.setPen(Qt::NoPen);
        painter_.setBrush(pen.color());
        painter_.drawPolygon(QPolygonF({back.p1(), back.p2() + side, back.p2() - side}));
    }

    void paintBox(const Box& box) {
        const QRectF rect = toQt(box.rect);
        const bool stub = box.kind == Box::Kind::Stub;
        const bool operation = box.kind == Box::Kind::Operation;
        const QColor ink = inkOf(box);
        const double radius = operation ? 5 : std::min(rect.height() / 2, 13.0);
        painter_.setPen(QPen(ink, 1.1, stub || box.removed ? Qt::DashLine : Qt::SolidLine));
        painter_.setBrush(!stub && holds(marks_.found, box.node) ? theme_.found
                          : colorMarkOf(box)                     ? theme_.wash(ink, 0.38F)
                          : operation || box.removed             ? theme_.wash(ink)
                                                                 : theme_.background);
        painter_.drawRoundedRect(rect, radius, radius);
        if (zoom_ < kTextZoom) return;

        if (stub) return write(rect, toQt(box.detail + " " + box.title), detailFont_, ink);
        titleFont_.setStrikeOut(box.removed);
        titleFont_.setBold(box.kind != Box::Kind::Input);
        write({rect.x(), rect.y() + 4, rect.width(), 18}, toQt(box.title), titleFont_, theme_.text);
        write({rect.x(), rect.y() + 20, rect.width(), 14}, toQt(box.detail), detailFont_,
              theme_.faint);
    }

    void paintMarks(const Box& box) {
        if (box.kind == Box::Kind::Stub) return;
        const QRectF rect = toQt(box.rect);
        if (box.removed) {
            tag(rect, "removed", theme_.removed, true);
        } else if (const bool added = holds(marks_.change.added, box.node);
                   added || holds(marks_.change.changed, box.node)) {
            outline(rect, 0, added ? theme_.added : theme_.changed);
            tag(rect, added ? "added" : "changed", added ? theme_.added : theme_.changed, true);
        }
        paintMetadataMarks(box);
        if (holds(marks_.pending, box.node)) outline(rect, 3, theme_.pending);
        if (box.node == marks_.pendingAnchor)
            tag(rect, "next: " + marks_.pendingRule, theme_.pending, false);
        if (box.node == marks_.selection)
            outline(rect, holds(marks_.pending, box.node) ? 6 : 2, theme_.selection);
    }

private:
    void paintMetadataMarks(const Box& box) {
        const QRectF rect = toQt(box.rect);
        if (holds(marks_.failing, box.node)) {
            outline(rect, 0, theme_.removed);
            leftTag(rect, "error", theme_.removed);
        } else if (holds(marks_.aliases, box.node)) {
            outline(rect, 0, theme_.selection);
            leftTag(rect, "alias", theme_.selection);
        } else if (const Coloring::Mark* mark = colorMarkOf(box)) {
            leftTag(rect, toQt(mark->label), theme_.faint);
        } else if (holds(marks_.stale, box.node)) {
            leftTag(rect, "stale", theme_.pending);
        }
    }

    bool isColored() const { return marks_.coloring && marks_.coloring->by != ColorBy::Family; }

    const Coloring::Mark* colorMarkOf(const Box& box) const {
        if (!isColored() || box.kind == Box::Kind::Stub) return nullptr;
        const auto found = marks_.coloring->marks.find(box.node);
        return found == marks_.coloring->marks.end() ? nullptr : &found->second;
    }

    QColor inkOf(const Box& box) const {
        if (box.kind == Box::Kind::Stub)
            return box.node == marks_.selection || std::ranges::count(box.farEnds, marks_.selection)
                       ? theme_.selection
                       : theme_.faint;
        if (box.removed) return theme_.removed;
        if (const Coloring::Mark* mark = colorMarkOf(box))
            return colorOfShade(theme_, *marks_.coloring, mark->shade);
        if (isColored()) return theme_.wash(theme_.wire, 0.6F);
        return box.kind == Box::Kind::Operation ? theme_.colorOf(box.family) : theme_.faint;
    }

    void write(const QRectF& rect, const QString& text, const QFont& font, const QColor& color) {
        if (text.isEmpty()) return;
        painter_.setFont(font);
        painter_.setPen(color);
        painter_.drawText(rect, Qt::AlignCenter | Qt::TextDontClip, text);
    }

    void outline(const QRectF& rect, double gap, const QColor& color) {
        painter_.setPen(QPen(color, std::max(2.2, 2 / zoom_)));
        painter_.setBrush(Qt::NoBrush);
        painter_.drawRoundedRect(rect.adjusted(-gap, -gap, gap, gap), 5 + gap, 5 + gap);
    }

    /// A label on the top or bottom right corner, clear of the wires in the middle.
    void tag(const QRectF& box, const QString& text, const QColor& color, bool onTop) {
        const double left = std::max(box.center().x() + 10, box.right() + 6 - tagWidth(text));
        paintTag({left, onTop ? box.top() - 11 : box.bottom() - 1}, text, color);
    }

    /// The same on the top left corner.
    void leftTag(const QRectF& box, const QString& text, const QColor& color) {
        paintTag({std::min(box.center().x() - 10 - tagWidth(text), box.left() - 6), box.top() - 11},
                 text, color);
    }

    static double tagWidth(const QString& text) {
        return static_cast<double>(text.size()) * kDetailCharWidth + 10;
    }

    void paintTag(QPointF corner, const QString& text, const QColor& color) {
        if (zoom_ < kTextZoom) return;
        const QRectF rect(corner, QSizeF(tagWidth(text), 14));
        painter_.setPen(Qt::NoPen);
        painter_.setBrush(color);
        painter_.drawRoundedRect(rect, 4, 4);
        write(rect, text, tagFont_, theme_.background);
    }

    QPainter& painter_;
    const Drawing& drawing_;
    double zoom_;
    const Theme& theme_;
    const Marks& marks_;
    QFont titleFont_ = monospaceFont(12), detailFont_ = monospaceFont(10), tagFont_ = detailFont_;
};

}  // namespace

QColor colorOfShade(const Theme& theme, const Coloring& coloring, std::size_t shade) {
    return coloring.isScale() ? Theme::heat(static_cast<double>(shade) / (kScaleSteps - 1))
                              : theme.distinct(shade);
}

void paintDrawing(QPainter& painter, const DrawingIndex& index, const Rect& area, double zoom,
                  const Theme& theme, const Marks& marks) {
    const auto wires = index.wiresIn(area);
    const auto boxes = index.boxesIn(
        {area.x - kTagReach, area.y - 20, area.width + 2 * kTagReach, area.height + 40});
    DrawingPainter details(painter, index.drawing(), zoom, theme, marks);
    painter.setRenderHint(QPainter::Antialiasing, zoom >= kShapeZoom);
    if (zoom < kShapeZoom) {
        details.paintFromAfar(wires, boxes);
    } else {
        for (const Drawing::Wire* wire : wires) details.paintWire(*wire);
        for (const Box* box : boxes) details.paintBox(*box);
    }
    for (const Box* box : boxes) details.paintMarks(*box);
}

}  // namespace fxlens
