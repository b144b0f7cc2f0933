#pragma once

#include <QAbstractScrollArea>
#include <optional>

namespace fxlens {

/// A view on a plane that pans and zooms by wheel, drag, pinch, keys and scroll bars.
class ZoomView : public QAbstractScrollArea {
    Q_OBJECT

public:
    ZoomView();

    double zoom() const { return zoom_; }
    QPointF toView(QPointF scene) const { return (scene - center_) * zoom_ + viewCenter(); }
    QPointF toScene(QPointF view) const { return (inPane(view) - viewCenter()) / zoom_ + center_; }
    QRectF visibleScene() const;

    void zoomBy(double factor) { zoomAround(viewCenter(), factor); }
    void fit();
    void lookAt(QPointF center, double zoom);
    /// Whether the viewport shows the same part of the plane twice, side by side.
    bool isSplit() const { return split_; }

signals:
    void viewMoved();

protected:
    void setSplit(bool split);
    /// The viewport, or its right half.
    QRectF pane() const;
    void setScene(const QRectF& bounds) { scene_ = bounds; }
    QPointF center() const { return center_; }
    /// A press and release of the left button with no drag between.
    virtual void clicked(QPointF view, Qt::KeyboardModifiers modifiers) = 0;

    void mousePressEvent(QMouseEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void mouseReleaseEvent(QMouseEvent* event) override;
    void wheelEvent(QWheelEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;
    bool viewportEvent(QEvent* event) override;
    void scrollContentsBy(int dx, int dy) override;

private:
    QPointF viewCenter() const { return pane().center(); }
    QPointF inPane(QPointF view) const;
    double fittingZoom() const;
    void zoomAround(QPointF view, double factor);

    QRectF scene_;
    QPointF center_;
    double zoom_ = 1;
    std::optional<QPointF> grabbedAt_;
    bool dragging_ = false, settingBars_ = false, split_ = false;
};

}  // namespace fxlens
