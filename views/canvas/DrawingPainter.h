#pragma once

#include <QRectF>

#include "core/document/Coloring.h"
#include "core/ir/Step.h"
#include "core/layout/DrawingIndex.h"
#include "views/common/Theme.h"

class QPainter;

namespace fxlens {

/// What is painted over a drawing. The lists are sorted.
struct Marks {
    NodeId selection = NodeId::None;
    NodeId pendingAnchor = NodeId::None;
    QString pendingRule;
    std::vector<NodeId> pending, found, aliases, failing, stale;
    const Coloring* coloring = nullptr;
    Change change;
};

inline QRectF toQt(const Rect& rect) { return {rect.x, rect.y, rect.width, rect.height}; }

QColor colorOfShade(const Theme& theme, const Coloring& coloring, std::size_t shade);

/// Paints the part of a drawing inside `area`, in the drawing's coordinates. `zoom` sets the level
/// of detail: text and curves are left out where they would be too small to see.
void paintDrawing(QPainter& painter, const DrawingIndex& index, const Rect& area, double zoom,
                  const Theme& theme, const Marks& marks = {});

}  // namespace fxlens
