#pragma once

#include "views/canvas/Scene.h"

namespace fxlens {

/// The outlines of marked boxes, and over them the tags that say in words what they mean.
void paintMarks(QPainter& painter, const Scene& scene,
                const std::vector<const Drawing::Box*>& boxes);

/// Where their own text is too small, names the groups in letters of a fixed size.
void paintFarTitles(QPainter& painter, const Scene& scene, const QRectF& area,
                    const std::vector<const Drawing::Box*>& frames,
                    const std::vector<const Drawing::Box*>& boxes);

}  // namespace fxlens
