#pragma once

#include <QAbstractScrollArea>

namespace fxlens {

/// A view on a plane that pans and zooms by wheel, drag, pinch, keys and scroll bars.
class ZoomView : public QAbstractScrollArea {
    Q_OBJECT

public:
    ZoomView();

    double zoom() const { return zoom_; }
    QPointF toView(QPointF scene) const { return (scene - center_) * zoom_ + viewCenter(); }
    QPointF toScene(QPointF view) const { return (view - viewCenter()) / zoom_ + center_; }
    QRectF visibleScene() const;

    void zoomBy(double factor) { zoomAround(viewCenter(), factor); }
    void fit();

protected:
    void setScene(const QRectF& bounds) { scene_ = bounds; }
    void lookAt(QPointF center, double zoom);
    QPointF center() const { return center_; }
    /// A press and release of the left button with no drag between.
    virtual void clicked(QPointF scene) = 0;

    void mousePressEvent(QMouseEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void mouseReleaseEvent(QMouseEvent* event) override;
    void wheelEvent(QWheelEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;
    bool viewportEvent(QEvent* event) override;
    void scrollContentsBy(int dx, int dy) override;

private:
    QPointF viewCenter() const { return QRectF(viewport()->rect()).center(); }
    double fittingZoom() const;
    void zoomAround(QPointF view, double factor);

    QRectF scene_;
    QPointF center_;
    double zoom_ = 1;
    std::optional<QPointF> grabbedAt_;
    bool dragging_ = false, settingBars_ = false;
};

}  // namespace fxlens
