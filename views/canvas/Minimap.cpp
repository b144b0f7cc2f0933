#include "views/canvas/Minimap.h"

#include <QMouseEvent>
#include <QPainter>
#include <set>

#include "views/canvas/GraphCanvas.h"

namespace fxlens {
namespace {

using Box = Drawing::Box;

constexpr int kMinWidth = 68, kMaxWidth = 104, kMaxHeight = 260, kMargin = 10, kPadding = 6;
constexpr double kMaxScale = 0.14;
constexpr std::size_t kMaxBoxes = 5000;

}  // namespace

Minimap::Minimap(GraphCanvas& canvas) : QWidget(canvas.viewport()), canvas_(canvas) {
    setAccessibleName("Minimap");
    setCursor(Qt::PointingHandCursor);
    hide();
    connect(&canvas, &GraphCanvas::viewMoved, this, &Minimap::place);
}

void Minimap::setWanted(bool wanted) {
    wanted_ = wanted;
    place();
}

void Minimap::refresh() {
    if (painted_.lock() != canvas_.drawing()) drawing_ = {};
    painted_ = canvas_.drawing();
    marked_ = {};
    place();
}

void Minimap::place() {
    const QSize room = parentWidget()->size();
    if (!wanted_ || !canvas_.drawing() || canvas_.isSplit() || room.width() < 5 * kMinWidth)
        return hide();
    const int wide = std::clamp(room.width() / 10, kMinWidth, kMaxWidth);
    const QRectF bounds = toQt(canvas_.drawing()->drawing().bounds);
    const double scale = std::min(kMaxScale, (wide - 2 * kPadding) / bounds.width());
    const double most = std::min(kMaxHeight, room.height() / 3);
    const QSize preferredX(wide, qRound(std::min(most, 3 * kPadding + bounds.height() * scale)));
    if (preferredX != size()) drawing_ = marked_ = {};
    setGeometry(
        {QPoint(room.width() - wide - kMargin, room.height() - preferredX.height() - kMargin),
         preferredX});
    setVisible(!canvas_.visibleScene().contains(bounds.adjusted(24, 24, -24, -24)));
    update();
}

QTransform Minimap::fromScene() const {
    const Rect& bounds = canvas_.drawing()->drawing().bounds;
    const double across = std::min(kMaxScale, (width() - 2 * kPadding) / bounds.width);
    return QTransform::fromTranslate((width() - bounds.width * across) / 2, kPadding)
        .scale(across, (height() - 2 * kPadding) / bounds.height);
}

QPixmap Minimap::paintedDrawing() const {
    const Theme theme = Theme::of(palette());
    QPixmap picture(size() * devicePixelRatio());
    picture.setDevicePixelRatio(devicePixelRatio());
    picture.fill(Qt::transparent);
    QPainter painter(&picture);
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(theme.wash(theme.wire, 0.5F));
    painter.setBrush(theme.card);
    painter.drawRoundedRect(QRectF(rect()).adjusted(0.5, 0.5, -0.5, -0.5), 6, 6);
    const QTransform transform = fromScene();
    const std::vector<Box>& boxes = canvas_.drawing()->drawing().boxes;
    const Marks none;
    const Scene scene{*canvas_.drawing(), theme, none};
    QColor shade = theme.wire;
    shade.setAlphaF(0.14F);
    for (const Drawing::Group& group : canvas_.drawing()->drawing().groups)
        if (const QRectF rect = transform.mapRect(toQt(boxes[group.box].rect)); rect.height() > 2)
            painter.fillRect(rect, shade);
    for (std::size_t i = 0; i < boxes.size(); i += boxes.size() / kMaxBoxes + 1) {
        const Box& box = boxes[i];
        if (box.isStub() || box.kind == Box::Kind::Frame || box.kind == Box::Kind::Inlined)
            continue;
        QRectF rect = transform.mapRect(toQt(box.rect));
        rect.setHeight(std::max(rect.height(), 0.4));
        painter.fillRect(rect, mixed(scene.inkOf(box), theme.card, 0.8F));
    }
    return picture;
}

/// Each kind has its own column at the right edge.
void Minimap::paintMarks(QPainter& painter) const {
    const Theme theme = Theme::of(palette());
    const Marks& marks = canvas_.marks();
    const QTransform transform = fromScene();
    const auto tick = [&](const std::vector<NodeId>& nodes, int column, const QColor& color) {
        std::set<int> heights;
        for (const NodeId id : nodes)
            if (const Box* box = canvas_.drawing()->standIn(id))
                heights.insert(qRound(transform.map(toQt(box->rect).center()).y()));
        for (const int y : heights) painter.fillRect(width() - 8 - 6 * column, y - 1, 5, 3, color);
    };
    tick(marks.found, 0, theme.dark ? theme.found.lighter() : theme.found.darker(125));
    for (const auto* nodes : {&marks.change.added, &marks.change.removed, &marks.change.changed})
        tick(*nodes, 1, theme.changed);
    tick(marks.matches, 2, mixed(theme.pending, theme.card, 0.4F));
    tick(marks.pending, 2, theme.pending);
}

void Minimap::paintEvent(QPaintEvent* /*event*/) {
    if (!canvas_.drawing()) return;
    if (drawing_.isNull() || drawing_.devicePixelRatio() != devicePixelRatio()) {
        drawing_ = paintedDrawing();
        marked_ = {};
    }
    if (marked_.isNull()) {
        marked_ = drawing_;
        QPainter marker(&marked_);
        paintMarks(marker);
    }
    QPainter painter(this);
    painter.drawPixmap(0, 0, marked_);
    QRectF seen = fromScene().mapRect(canvas_.visibleScene());
    seen = seen.adjusted(0, -1, 0, 1) & QRectF(rect()).adjusted(2, 2, -2, -2);
    QColor color = Theme::of(palette()).selection;
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(QPen(color, 1.2));
    color.setAlphaF(0.12F);
    painter.setBrush(color);
    painter.drawRoundedRect(seen, 2, 2);
}

void Minimap::mouseMoveEvent(QMouseEvent* event) {
    if ((event->buttons() & Qt::LeftButton) && canvas_.drawing())
        canvas_.lookAt(fromScene().inverted().map(event->position()), canvas_.zoom());
}

void Minimap::changeEvent(QEvent* event) {
    if (event->type() == QEvent::PaletteChange) drawing_ = {};
}

}  // namespace fxlens
