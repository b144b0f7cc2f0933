#include <QResizeEvent>
#include <algorithm>
#include <utility>

#include "views/canvas/GraphCanvas.h"

namespace fxlens {
namespace {

using Box = Drawing::Box;

constexpr double kReadableZoom = 0.7, kLeastZoomToFit = 0.55;
/// Room around a node that is brought into view.
constexpr QMarginsF kSurroundings(60, 70, 60, 70);
/// Room for its tags.
constexpr QMarginsF kMarks(50, 24, 50, 24);

QPointF topOf(const Box& box) { return {box.rect.center().x, box.rect.y}; }

}  // namespace

/// How far what the eye is on has moved: the group that was clicked, the selection, the focus, or
/// the most central box.
std::optional<QPointF> GraphCanvas::shiftTo(const DrawingIndex& next) const {
    const QRectF seen = visibleScene();
    const Box *toggled = drawing_->groupNamed(toggled_), *result = next.groupNamed(toggled_);
    if (toggled && result) {
        const bool inView = toggled->rect.y >= seen.top() && toggled->rect.y < seen.bottom();
        return topOf(*result) - (inView ? topOf(*toggled) : center());
    }
    std::vector<const Box*> visible = drawing_->boxesIn(toRect(seen));
    std::erase_if(visible, [](const Box* box) { return box->isStub(); });
    const auto is = [](const Box* box, NodeId id) { return id != NodeId::None && box->node == id; };
    std::ranges::sort(visible, {}, [&](const Box* box) {
        return std::tuple(!is(box, marks_.selection), !is(box, focus_),
                          (toQt(box->rect).center() - center()).manhattanLength());
    });
    for (const Box* box : visible)
        if (const Box* moved = next.counterpartOf(*box)) return topOf(*moved) - topOf(*box);
    if (visible.empty()) return QPointF();
    const Box* folded = next.standIn(visible[0]->node);
    return folded ? std::optional(topOf(*folded) - center()) : std::nullopt;
}

/// All of a graph that is readable so; else its top.
void GraphCanvas::lookAtStart() {
    fit();
    if (zoom() >= kReadableZoom) return;
    const Rect& bounds = drawing_->drawing().bounds;
    const double height = viewport()->height();
    QRectF top;
    for (const Box* box : drawing_->boxesIn({0, 0, bounds.width, height})) top |= toQt(box->rect);
    const double zoom = std::clamp(pane().width() / (top.width() + 60), kReadableZoom, 1.0);
    // Of a top that is too wide, the left is where the program starts.
    lookAt({std::min(top.center().x(), top.left() - 30 + pane().width() / 2 / zoom),
            height / 2 / zoom},
           zoom);
}

void GraphCanvas::bringFocusIntoView() {
    const NodeId focus = std::exchange(focus_, NodeId::None);
    const Box* box = drawing_ ? drawing_->standIn(focus) : nullptr;
    if (!box) return;
    const Step& last = document_.history().step(document_.history().current());
    const bool stepped = focus == last.cause.anchor || box->added || box->removed;
    double zoom = this->zoom() < kTextZoom ? 1 : this->zoom();
    // With it comes the rest of its match, of the step that it caused, or of what is to blame.
    std::vector<NodeId> company;
    const bool blamed = marks_.blamed.contains(focus);
    if (blamed)
        for (const auto& [id, label] : marks_.blamed) company.push_back(id);
    else if (stepped)
        for (const auto* nodes :
             {&marks_.change.added, &marks_.change.removed, &marks_.change.changed})
            company.insert(company.end(), nodes->begin(), nodes->end());
    else if (focus == marks_.pendingAnchor)
        company = marks_.pending;
    if (blamed || (stepped && isSplit())) {
        QRectF all = toQt(box->rect) + kSurroundings;
        for (const NodeId id : company)
            if (const Box* other = drawing_->boxOf(id)) all |= toQt(other->rect) + kMarks;
        const double fitting =
            std::min(pane().width() / (all.width() + 1), pane().height() / (all.height() + 1));
        if (fitting >= kLeastZoomToFit) zoom = std::min(zoom, fitting);
    }
    // Rather than move the selection, make do with seeing the node itself.
    const auto isSeen = [this](const Box* one) {
        return one && visibleScene().contains(toQt(one->rect));
    };
    const NodeId selection = document_.selection();
    if (zoom == this->zoom() && stepped && isSeen(box) && isSeen(drawing_->boxOf(selection)))
        return;
    const QSizeF room = pane().size() / zoom;
    QRectF wanted = toQt(box->rect) + kSurroundings;
    for (const NodeId id : company) {
        const Box* other = drawing_->boxOf(id);
        const QRectF both = other ? wanted | (toQt(other->rect) + kMarks) : wanted;
        if (both.width() <= room.width() && both.height() <= room.height()) wanted = both;
    }
    if (zoom != this->zoom() || !visibleScene().intersects(wanted))
        return lookAt(wanted.center(), zoom);
    // What is partly in view moves only as far as it must.
    const auto nearest = [](double at, double low, double high, double extent) {
        return high - low > extent ? (low + high) / 2
                                   : std::min(std::max(at, high - extent / 2), low + extent / 2);
    };
    lookAt({nearest(center().x(), wanted.left(), wanted.right(), room.width()),
            nearest(center().y(), wanted.top(), wanted.bottom(), room.height())},
           zoom);
}

/// A panel that takes room from the canvas must not hide the node that it explains.
void GraphCanvas::resizeEvent(QResizeEvent* event) {
    ZoomView::resizeEvent(event);
    const Box* box = drawing_ && !layingOut_ ? drawing_->boxOf(marks_.selection) : nullptr;
    if (!box || zoom() < kTextZoom || visibleScene().contains(toQt(box->rect))) return;
    QRectF before({}, QSizeF(event->oldSize()) / zoom());
    if (isSplit()) before.setWidth(before.width() / 2);
    before.moveCenter(center());
    if (!event->oldSize().isValid() || !before.contains(toQt(box->rect))) return;
    focus_ = marks_.selection;
    bringFocusIntoView();
}

void GraphCanvas::glideToFocus() {
    const QPointF from = center();
    const double zoomBefore = zoom();
    bringFocusIntoView();
    if (center() != from && zoom() == zoomBefore) animateFrom(drawing_, from, {});
}

/// `from` was the middle of the view in `before`, and `shift` has kept the eye's place since.
void GraphCanvas::animateFrom(std::shared_ptr<const DrawingIndex> before, QPointF from,
                              QPointF shift) {
    clock_.stop();
    motion_ = {};
    const QPointF glide = center() - from - shift;
    if (!animated_ || zoom() < kTextZoom || glide.manhattanLength() * zoom() > 2 * height()) return;
    motion_ = {std::move(before), center() - from, glide, 1};
    clock_.start();
}

}  // namespace fxlens
