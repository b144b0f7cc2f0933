#pragma once

#include "views/canvas/DrawingPainter.h"

/// What lies over the canvas and does not scroll with it.
namespace fxlens {

/// In the top left corner. Colours by family have none.
void paintLegend(QPainter& painter, const Theme& theme, const Coloring& coloring);

/// In the middle of the bottom edge.
QRectF hintRect(const QRectF& viewport, const QString& text);
void paintHint(QPainter& painter, const Theme& theme, const QRectF& rect, const QString& text);

}  // namespace fxlens
