#pragma once

#include <functional>

#include "views/canvas/Scene.h"

/// What lies over the canvas and does not scroll with it.
namespace fxlens {

/// In the bottom left corner of `area`.
void paintLegend(QPainter& painter, const Theme& theme, const Coloring& coloring,
                 const QRectF& area);

/// A label, which is a button if it has an action.
struct Chip {
    QString text;
    QRectF rect;
    QColor color;  ///< Invalid for a plain one.
    std::function<void()> action;

    /// `align` says which side or middle of the chip is at `place`.
    Chip(QString label, QPointF place, Qt::Alignment align, const QColor& fill = {},
         std::function<void()> onClick = {});
    void paint(QPainter& painter, const Theme& theme) const;
};

}  // namespace fxlens
