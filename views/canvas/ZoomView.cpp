#include "views/canvas/ZoomView.h"

#include <QApplication>
#include <QScopedValueRollback>
#include <QScrollBar>
#include <QWheelEvent>
#include <cmath>

namespace fxlens {
namespace {

constexpr double kMaxZoom = 4;
constexpr double kZoomStep = 1.25;
constexpr double kWheelNotch = 120;

}  // namespace

ZoomView::ZoomView() {
    setFrameShape(QFrame::NoFrame);
    setVerticalScrollBarPolicy(Qt::ScrollBarAlwaysOn);
    setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOn);
    viewport()->setAttribute(Qt::WA_OpaquePaintEvent);
}

QRectF ZoomView::pane() const {
    return viewport()->rect().adjusted(split_ ? viewport()->width() / 2 : 0, 0, 0, 0);
}

QPointF ZoomView::inPane(QPointF view) const {
    return view.x() < pane().left() ? view + pane().topLeft() : view;
}

void ZoomView::setSplit(bool split) {
    split_ = split;
    lookAt(center_, zoom_);
}

QRectF ZoomView::visibleScene() const { return {toScene({0, 0}), pane().size() / zoom_}; }

void ZoomView::fit() { lookAt(scene_.center(), fittingZoom()); }

void ZoomView::lookAt(QPointF center, double zoom) {
    zoom_ = zoom;
    // Any corner of the scene can be brought to the middle, but the scene cannot be lost.
    center_ = {std::clamp(center.x(), scene_.left(), scene_.right()),
               std::clamp(center.y(), scene_.top(), scene_.bottom())};
    const QScopedValueRollback guard(settingBars_, true);
    const auto show = [this](QScrollBar* bar, double extent, double at, int page) {
        const bool allInView = std::max(at, extent - at) * zoom_ <= page / 2.0 + 1;
        bar->setRange(0, allInView ? 0 : qRound(extent * zoom_));
        bar->setPageStep(page);
        bar->setSingleStep(40);
        bar->setValue(qRound(at * zoom_));
    };
    show(horizontalScrollBar(), scene_.width(), center_.x(), qRound(pane().width()));
    show(verticalScrollBar(), scene_.height(), center_.y(), viewport()->height());
    viewport()->update();
    emit viewMoved();
}

void ZoomView::mousePressEvent(QMouseEvent* event) {
    if (event->button() == Qt::LeftButton || event->button() == Qt::MiddleButton)
        grabbedAt_ = event->position();
}

void ZoomView::mouseMoveEvent(QMouseEvent* event) {
    if (!grabbedAt_) return;
    const QPointF moved = event->position() - *grabbedAt_;
    if (!dragging_ && moved.manhattanLength() < QApplication::startDragDistance()) return;
    dragging_ = true;
    viewport()->setCursor(Qt::ClosedHandCursor);
    grabbedAt_ = event->position();
    lookAt(center_ - moved / zoom_, zoom_);
}

void ZoomView::mouseReleaseEvent(QMouseEvent* event) {
    const bool click = grabbedAt_ && !dragging_ && event->button() == Qt::LeftButton;
    grabbedAt_.reset();
    dragging_ = false;
    viewport()->unsetCursor();
    if (click) clicked(event->position(), event->modifiers());
}

void ZoomView::wheelEvent(QWheelEvent* event) {
    if (event->modifiers() & Qt::ControlModifier)
        return zoomAround(event->position(),
                          std::pow(kZoomStep, event->angleDelta().y() / kWheelNotch));
    QPointF pixels = event->pixelDelta().isNull() ? event->angleDelta() : event->pixelDelta();
    if (event->modifiers() & Qt::ShiftModifier) pixels = pixels.transposed();
    lookAt(center_ - pixels / zoom_, zoom_);
}

void ZoomView::keyPressEvent(QKeyEvent* event) {
    switch (event->key()) {
        case Qt::Key_Space: return fit();
        case Qt::Key_Plus:
        case Qt::Key_Equal: return zoomBy(kZoomStep);
        case Qt::Key_Minus: return zoomBy(1 / kZoomStep);
        case Qt::Key_0: return lookAt(center_, 1);
        default: QAbstractScrollArea::keyPressEvent(event);
    }
}

void ZoomView::resizeEvent(QResizeEvent* /*event*/) { lookAt(center_, zoom_); }

bool ZoomView::viewportEvent(QEvent* event) {
    if (event->type() == QEvent::NativeGesture) {
        const auto* gesture = static_cast<QNativeGestureEvent*>(event);
        if (gesture->gestureType() == Qt::ZoomNativeGesture)
            zoomAround(gesture->position(), 1 + gesture->value());
        return true;
    }
    return QAbstractScrollArea::viewportEvent(event);
}

void ZoomView::scrollContentsBy(int dx, int dy) {
    if (settingBars_) return;
    if (dx != 0) center_.setX(horizontalScrollBar()->value() / zoom_);
    if (dy != 0) center_.setY(verticalScrollBar()->value() / zoom_);
    viewport()->update();
    emit viewMoved();
}

double ZoomView::fittingZoom() const {
    if (scene_.isEmpty() || viewport()->size().isEmpty()) return 1;
    return std::min({1.0, pane().width() / scene_.width(), viewport()->height() / scene_.height()});
}

void ZoomView::zoomAround(QPointF view, double factor) {
    const double zoom = std::clamp(zoom_ * factor, std::min(0.25, fittingZoom()), kMaxZoom);
    lookAt(toScene(view) - (inPane(view) - viewCenter()) / zoom, zoom);
}

}  // namespace fxlens
