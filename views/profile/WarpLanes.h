#pragma once

#include <QWidget>
#include <memory>

#include "core/gemm/protocol/KernelTimeline.h"

namespace fxlens {

/// What each warpgroup of a block does over time, with a legend. The keys + and -, a double click
/// and Ctrl with the wheel zoom; the arrows and dragging move.
class WarpLanes : public QWidget {
    Q_OBJECT

public:
    WarpLanes();
    void setTimeline(std::shared_ptr<const gpu::KernelTimeline> timeline);

    /// Where that moment of a lane is drawn.
    QPointF placeOf(std::size_t lane, double microseconds) const;
    /// Empty outside the spans.
    QString textAt(QPointF place) const;

    int heightForWidth(int width) const override;

protected:
    bool event(QEvent* event) override;
    void paintEvent(QPaintEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;
    void wheelEvent(QWheelEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void mouseDoubleClickEvent(QMouseEvent* event) override;

private:
    QRectF barOf(std::size_t lane) const;
    double timeAt(double x) const;
    /// Each phase that is drawn, with the room of its entry.
    std::vector<std::pair<gpu::WarpPhase, QRect>> legendFor(int width) const;
    void paintAxis(QPainter& painter) const;
    void showRange(double start, double length);
    void zoom(double factor, double around);

    std::shared_ptr<const gpu::KernelTimeline> timeline_;
    double start_ = 0, length_ = 1;  ///< What is in view, in microseconds.
    double grabbed_ = 0;
};

}  // namespace fxlens
