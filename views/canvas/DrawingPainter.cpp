#include "views/canvas/DrawingPainter.h"

#include <QPainter>
#include <QPainterPath>
#include <numeric>

#include "core/layout/BoxText.h"
#include "views/canvas/MarkPainter.h"

namespace fxlens {
namespace {

using Box = Drawing::Box;
using Kind = Box::Kind;
using Style = Lettering::Style;
using Wire = Drawing::Wire;

constexpr double kTagReach = 260;  // how far a tag or a shape may stick out of its box
/// Below this a box is less than a pixel, and only frames are painted.
constexpr double kBoxZoom = 0.015;
constexpr double kRadius = 6, kArrowLength = 6;

class DrawingPainter {
public:
    DrawingPainter(QPainter& painter, const Scene& scene, const QRectF& area)
        : painter_(painter),
          scene_(scene),
          drawing_(scene.index.drawing()),
          theme_(scene.theme),
          marks_(scene.marks),
          area_(area),
          letters_(painter),
          legible_(scene.zoom >= kTextZoom) {}

    void paintFrame(const Box& box) {
        if (box.rect.height * scene_.zoom < 3) return;
        int depth = 0;
        for (const Box* at = &box; at; at = scene_.index.parentOf(*at)) ++depth;
        const QColor fill = theme_.wash(theme_.wire, depth % 2 == 1 ? 0.09F : 0.025F);
        const QColor edge = theme_.wash(theme_.wire, 0.45F);
        const QRectF rect = scene_.rectOf(box);
        // The rasteriser would work through all of a frame that is miles long.
        const QRectF seen = rect & area_.adjusted(-20, -20, 20, 20);
        painter_.setOpacity(scene_.motion.opacityOf(box));
        painter_.setBrush(fill);
        if (scene_.zoom < kShapeZoom) {
            painter_.setPen(QPen(edge, 0));
            return painter_.drawRect(seen);
        }
        painter_.setPen(QPen(edge, 1));
        painter_.drawRoundedRect(seen.adjusted(0.5, 0.5, -0.5, -0.5), 9, 9);
        if (!legible_ || rect.top() + kFrameHeaderHeight < area_.top()) return;
        const double middle = rect.top() + kFrameHeaderHeight / 2 + 1;
        // The title of a wide frame stays in view.
        const double room = Lettering::widthOf(box.title, Style::Title) + 2 * kRepeatsWidth +
                            Lettering::widthOf(box.detail, Style::Detail);
        const double left = std::max(rect.left(), std::min(area_.left(), rect.right() - room));
        double end = paintGroupTitle(box, {left + kBoxPadding, middle});
        end = letters_.write({end + 7, middle}, box.detail, Style::Detail, theme_.faint);
        const Drawing::Group& group = drawing_.groups[box.group];
        const double start = rect.right() - group.totalsInset - kBoxPadding -
                             Lettering::widthOf(group.totals, Style::Detail);
        if (left == rect.left() || start > end + kBoxPadding)
            letters_.write({start, middle}, group.totals, Style::Detail, theme_.faint);
    }

    void paintFromAfar(const std::vector<const Wire*>& wires,
                       const std::vector<const Box*>& boxes) {
        QList<QLineF> lines;
        for (const Wire* wire : wires)
            for (std::size_t i = 1; i < wire->curve.size(); ++i)
                if (const Point a = wire->curve[i - 1], b = wire->curve[i];
                    (b.y - a.y + std::abs(b.x - a.x)) * scene_.zoom > 1)
                    lines.append({a.x, a.y, b.x, b.y});
        painter_.setPen(QPen(theme_.wash(theme_.wire, 0.6F), 0));
        painter_.drawLines(lines);
        for (const Box* box : boxes)
            if (!box->isStub() && box->kind != Kind::Inlined)
                painter_.fillRect(toQt(box->rect), theme_.wash(scene_.inkOf(*box), 0.8F));
    }

    /// Wires share lanes, so those that stand out are painted last.
    bool standsOut(const Wire& wire) const { return penOf(wire).color() != theme_.wire; }

    void paintWire(const Wire& wire) {
        const Box &from = drawing_.boxes[wire.from], &to = drawing_.boxes[wire.to];
        const QPointF fromShift = scene_.rectOf(from).topLeft() - toQt(from.rect).topLeft();
        const QPointF toShift = scene_.rectOf(to).topLeft() - toQt(to.rect).topLeft();
        const double top = wire.curve.front().y, height = wire.curve.back().y - top;
        const auto moved = [&](Point point) {
            const double along = (point.y - top) / height;
            // On the middle of a pixel, so that it is sharp, and no darker where wires share a
            // lane.
            return QPointF(point.x + 0.5, point.y) + fromShift * (1 - along) + toShift * along;
        };
        const QPointF tip = moved(wire.curve.back());
        QPainterPath path;
        for (std::size_t i = 1; i < wire.curve.size(); ++i) {
            QPointF start = moved(wire.curve[i - 1]), end = moved(wire.curve[i]);
            if (end.y() < area_.top() || start.y() > area_.bottom()) continue;
            if (legible_ && i + 1 == wire.curve.size())
                end.setY(std::max(start.y(), end.y() - kArrowLength + 1));
            const bool straight = start.x() == end.x();
            if (straight) {
                start.setY(std::max(start.y(), area_.top()));
                end.setY(std::min(end.y(), area_.bottom()));
            }
            if (path.elementCount() == 0) path.moveTo(start);
            const double middle = (start.y() + end.y()) / 2;
            if (straight)
                path.lineTo(end);
            else
                path.cubicTo({start.x(), middle}, {end.x(), middle}, end);
        }
        const QPen pen = penOf(wire);
        painter_.setOpacity(std::min(scene_.motion.opacityOf(from), scene_.motion.opacityOf(to)));
        painter_.strokePath(path, pen);
        if (legible_) paintArrow(tip, {0, kArrowLength}, pen.color());
    }

    void paintBox(const Box& box) {
        painter_.setOpacity(scene_.motion.opacityOf(box));
        const QRectF rect = scene_.rectOf(box);
        if (box.isStub()) return paintStub(box, rect);
        if (box.kind == Kind::Inlined) return paintInlined(box, rect);
        const auto former = drawing_.former.find(box.node);
        const Drawing::Text& text =
            scene_.side == Scene::Side::Before && former != drawing_.former.end() ? former->second
                                                                                  : box;
        if (box.kind == Kind::Folded)
            paintFolded(box, rect);
        else
            paintNode(box, rect, text);
        if (legible_)
            letters_.write({rect.center().x() + 6, rect.bottom() + kShapeHeight / 2 + 1},
                           text.shape, Style::Detail, theme_.faint);
    }

private:
    QPen penOf(const Wire& wire) const {
        const NodeId from = drawing_.boxes[wire.from].node, to = drawing_.boxes[wire.to].node;
        const auto pen = [](const QColor& color, double width, Qt::PenStyle style = Qt::SolidLine) {
            return QPen(color, width, style, Qt::FlatCap);
        };
        if (wire.removed)
            return pen(theme_.removed, 1.4,
                       scene_.side == Scene::Side::Both ? Qt::DashLine : Qt::SolidLine);
        if (marks_.blamed.contains(from) && marks_.blamed.contains(to))
            return pen(theme_.removed, 2.2);
        if (scene_.side != Scene::Side::Before && Marks::holds(marks_.pending, from) &&
            Marks::holds(marks_.pending, to))
            return pen(theme_.pending, 2.2);
        if (marks_.selection != NodeId::None &&
            (from == marks_.selection || to == marks_.selection))
            return pen(theme_.selection, 2);
        return wire.added ? pen(theme_.added, 1.8) : pen(theme_.wire, legible_ ? 1 : 2);
    }

    void paintArrow(QPointF tip, QPointF along, const QColor& color) {
        const QPointF side = along.transposed() * 0.55;
        const std::array corners{tip, tip - along + side, tip - along - side};
        painter_.setPen(Qt::NoPen);
        painter_.setBrush(color);
        painter_.drawConvexPolygon(corners.data(), corners.size());
    }

    void paintCard(const QRectF& rect, double radius, const QColor& fill, const QColor& edge,
                   Qt::PenStyle style = Qt::SolidLine) {
        painter_.setPen(QPen(edge, 1, style));
        painter_.setBrush(fill);
        if (legible_)
            painter_.drawRoundedRect(rect.adjusted(0.5, 0.5, -0.5, -0.5), radius, radius);
        else
            painter_.drawRect(rect);
    }

    void paintNode(const Box& box, const QRectF& rect, const Drawing::Text& text) {
        const bool operation = box.kind == Kind::Operation;
        const bool ghost = box.removed && scene_.side == Scene::Side::Both;
        const bool found = Marks::holds(marks_.found, box.node);
        // Where the time goes stands out, and what only relabels memory stands back.
        const bool solid =
            operation && box.family == Family::Matmul && !ghost && !found && !marks_.isColored();
        const float tint = marks_.colorMarkOf(box)      ? 0.4F
                           : !operation                 ? 0
                           : !legible_                  ? 0.45F
                           : box.family == Family::View ? 0.09F
                                                        : 0.19F;
        const QColor ink = scene_.inkOf(box);
        const QColor fill = found   ? theme_.found
                            : solid ? mixed(ink, theme_.background, theme_.dark ? 0.72F : 1)
                                    : mixed(ink, theme_.card, ghost ? 0.08F : tint);
        paintCard(rect, operation ? kRadius : kTitleHeight / 2, fill,
                  mixed(ink, theme_.card, 0.85F), ghost ? Qt::DashLine : Qt::SolidLine);
        if (!legible_) return;
        const QColor strong = solid ? QColor(Qt::white) : ghost ? theme_.faint : theme_.text;
        const QColor weak = solid   ? mixed(Qt::white, fill, 0.8F)
                            : found ? theme_.text
                                    : theme_.faint;
        const std::string_view title = text.title;
        const std::string_view stem = operation ? withoutNumber(title) : title;
        const QPointF start(rect.center().x() - Lettering::widthOf(title, Style::Title) / 2,
                            rect.top() + kTitleHeight / 2);
        double end = letters_.write(start, stem, Style::Title, strong);
        end = letters_.write({end, start.y()}, title.substr(stem.size()), Style::Number, weak);
        if (ghost) {
            painter_.setPen(QPen(theme_.removed, 1.1));
            painter_.drawLine(start, QPointF(end, start.y()));
        }
        letters_.center({rect.center().x(), rect.top() + kTitleHeight + kDetailHeight / 2 - 4},
                        text.detail, Style::Detail, weak);
    }

    void paintInlined(const Box& box, const QRectF& rect) {
        if (!legible_) return;
        const Box& owner = *scene_.index.parentOf(box);
        const double radius = box.rect.bottom() == owner.rect.bottom() ? kRadius - 1 : 0;
        const QRectF inside = rect.adjusted(1, 0, -1, radius > 0 ? -1 : 0);
        const QColor fill = Marks::holds(marks_.found, box.node) ? theme_.found
                            : marks_.colorMarkOf(box) ? mixed(scene_.inkOf(box), theme_.card, 0.4F)
                                                      : theme_.card;
        painter_.setPen(Qt::NoPen);
        painter_.setBrush(fill);
        painter_.drawRoundedRect(inside, radius, radius);
        painter_.drawRect(inside.adjusted(0, 0, 0, -radius));
        const double middle = rect.center().y() - 0.5;
        const double left = rect.left() + kBoxPadding - 2;
        const double end = letters_.write({left, middle}, box.title, Style::Detail,
                                          box.removed ? theme_.removed : theme_.text);
        if (box.removed && scene_.side == Scene::Side::Both)
            painter_.drawLine(QPointF(left, middle), QPointF(end, middle));
        letters_.write(
            {rect.right() - kBoxPadding + 2 - Lettering::widthOf(box.shape, Style::Detail), middle},
            box.shape, Style::Detail, theme_.faint);
    }

    void paintStub(const Box& box, const QRectF& rect) {
        if (!legible_) return;
        const bool selected = marks_.selection != NodeId::None &&
                              (box.node == marks_.selection ||
                               std::ranges::binary_search(box.farEnds, marks_.selection));
        const bool pending = Marks::holds(marks_.pending, box.node) && box.farEnds.size() == 1 &&
                             Marks::holds(marks_.pending, box.farEnds[0]);
        const QColor ink = box.removed ? theme_.removed
                           : pending   ? theme_.pending
                           : selected  ? theme_.selection
                           : box.added ? theme_.added
                                       : theme_.faint;
        const double y = rect.center().y();
        const double start = box.kind == Kind::InStub ? rect.right() : rect.left() - kStubGap;
        paintCard(rect, rect.height() / 2, theme_.wash(ink, 0.1F), theme_.wash(ink, 0.4F),
                  box.removed ? Qt::DashLine : Qt::SolidLine);
        painter_.setPen(QPen(theme_.wash(ink, 0.7F), 1));
        painter_.drawLine(QPointF(start, y), QPointF(start + kStubGap - 4, y));
        paintArrow({start + kStubGap, y}, {5, 0}, theme_.wash(ink, 0.7F));
        letters_.center(rect.center(), box.title, Style::Detail, ink);
    }

    /// The chevron, the title and the count of repeats. Returns the x at which they end.
    double paintGroupTitle(const Box& box, QPointF start) {
        const Drawing::Group& group = drawing_.groups[box.group];
        const bool open = box.kind == Kind::Frame;
        const QPointF middle = start + QPointF(4.5, 0);
        const QPointF along = open ? QPointF(0, 2) : QPointF(2, 0), across = along.transposed() * 2;
        const std::array chevron{middle - along - across, middle + along, middle - along + across};
        painter_.setPen(QPen(theme_.faint, 1.5, Qt::SolidLine, Qt::RoundCap, Qt::RoundJoin));
        painter_.drawPolyline(chevron.data(), chevron.size());
        const double end =
            letters_.write(start + QPointF(15, 0), box.title,
                           group.inferred ? Style::Inferred : Style::Title, theme_.text);
        if (group.repeats == 0) return end;
        const std::string count = "×" + std::to_string(group.repeats);
        const QRectF badge(end + 7, start.y() - 8, Lettering::widthOf(count, Style::Tag) + 10, 16);
        painter_.setPen(Qt::NoPen);
        painter_.setBrush(theme_.text);
        painter_.drawRoundedRect(badge, 8, 8);
        letters_.center(badge.center(), count, Style::Tag, theme_.background);
        return badge.right();
    }

    void paintFolded(const Box& box, QRectF rect) {
        const Drawing::Group& group = drawing_.groups[box.group];
        const QColor fill =
            marks_.colorMarkOf(box) ? mixed(scene_.inkOf(box), theme_.card, 0.4F) : theme_.card;
        const QColor edge = mixed(theme_.wire, theme_.card, 0.85F);
        if (group.repeats > 0) {
            for (const double depth : {kStackDepth, kStackDepth / 2})
                paintCard(rect.adjusted(1.5 * depth, depth, -1.5 * depth, depth - kStackDepth), 8,
                          mixed(theme_.wire, fill, 0.12F), edge);
            rect.setBottom(rect.bottom() - kStackDepth);
        }
        paintCard(rect, 8, fill, edge);
        const double left = rect.left() + kBoxPadding;
        paintFamilies(group, {left, rect.bottom() - 11, rect.width() - 2 * kBoxPadding, 4});
        if (!legible_) return;
        paintGroupTitle(box, {left, rect.top() + kTitleHeight / 2 + 1});
        letters_.write({left, rect.top() + kTitleHeight + 5}, box.detail, Style::Detail,
                       theme_.text);
        letters_.write({left, rect.bottom() - 21}, group.totals, Style::Detail, theme_.faint);
    }

    /// A bar of the families' shares of its operations.
    void paintFamilies(const Drawing::Group& group, const QRectF& bar) {
        const double total = std::accumulate(group.families.begin(), group.families.end(), 0.0);
        if (marks_.isColored() || total == 0) return;
        double left = bar.left();
        for (std::size_t family = 0; family < kFamilyCount; ++family) {
            const double width = bar.width() * group.families.at(family) / total;
            if (width > 0)
                painter_.fillRect(QRectF(left, bar.top(), std::max(width - 1, 1.0), bar.height()),
                                  theme_.colorOf(static_cast<Family>(family)));
            left += width;
        }
    }

    QPainter& painter_;
    const Scene& scene_;
    const Drawing& drawing_;
    const Theme& theme_;
    const Marks& marks_;
    QRectF area_;
    Lettering letters_;
    bool legible_;
};

}  // namespace

void paintDrawing(QPainter& painter, const Scene& scene, const QRectF& area) {
    const QRectF sought = scene.motion.isOver()
                              ? area
                              : area | area.translated(-scene.motion.glide * scene.motion.left);
    DrawingPainter details(painter, scene, area);
    painter.setRenderHint(QPainter::Antialiasing, scene.zoom >= kShapeZoom);
    const auto frames = scene.index.framesIn(toRect(sought));
    for (const Box* frame : frames) details.paintFrame(*frame);
    std::vector<const Box*> boxes;
    if (scene.zoom >= kBoxZoom) {
        auto wires = scene.index.wiresIn(toRect(sought));
        std::erase_if(wires,
                      [&](const Wire* wire) { return scene.hides(wire->added, wire->removed); });
        boxes = scene.index.boxesIn(toRect(sought.adjusted(-kTagReach, -30, kTagReach, 30)));
        std::erase_if(boxes, [&](const Box* box) { return scene.hides(*box); });
        if (scene.zoom < kShapeZoom) {
            details.paintFromAfar(wires, boxes);
        } else {
            std::ranges::stable_partition(
                wires, [&](const Wire* wire) { return !details.standsOut(*wire); });
            for (const Wire* wire : wires) details.paintWire(*wire);
            for (const Box* box : boxes) details.paintBox(*box);
        }
    }
    painter.setOpacity(1);
    paintMarks(painter, scene, boxes);
    if (scene.zoom < kTextZoom) paintFarTitles(painter, scene, area, frames, boxes);
}

}  // namespace fxlens
