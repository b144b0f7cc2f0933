#pragma once

#include "views/canvas/Scene.h"

namespace fxlens {

/// Paints the part of a drawing inside `area`, in the drawing's coordinates, with as much detail
/// as the scene's zoom lets one see.
void paintDrawing(QPainter& painter, const Scene& scene, const QRectF& area);

}  // namespace fxlens
