#pragma once

#include <QRectF>
#include <memory>

#include "core/layout/DrawingIndex.h"

namespace fxlens {

inline QRectF toQt(const Rect& rect) { return {rect.x, rect.y, rect.width, rect.height}; }
inline Rect toRect(const QRectF& rect) { return {rect.x(), rect.y(), rect.width(), rect.height()}; }

/// The way from one picture to the next. It is only painted: the drawing and the view are already
/// where they will be, so clicks and keys need not wait for it.
struct Motion {
    std::shared_ptr<const DrawingIndex> before;
    QPointF shift;    ///< From the old picture to the same spot of the screen in the new.
    QPointF glide;    ///< The part of `shift` by which the view itself has moved.
    double left = 0;  ///< From 1 down to 0.

    bool isOver() const { return left <= 0 || !before; }
    /// Where a box of `now` is at this moment.
    QRectF rectOf(const DrawingIndex& now, const Drawing::Box& box) const;
    /// What is new fades in.
    double opacityOf(const Drawing::Box& box) const;
};

}  // namespace fxlens
