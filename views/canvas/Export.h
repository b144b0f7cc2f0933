#pragma once

#include "views/canvas/Scene.h"

namespace fxlens {

enum class ExportFormat : std::uint8_t { Png, Svg, Pdf, Dot, Geometry };

/// From the extension. Throws std::invalid_argument.
ExportFormat exportFormatOf(const std::string& path);

struct Exported {
    std::string bytes;
    double scale = 1;  ///< Below 1 if the format cannot hold the drawing at full size.
};

/// A drawing as it looks. It owns all that it needs, so another thread can export it.
struct Picture {
    std::shared_ptr<const DrawingIndex> drawing;
    Theme theme = Theme::light();
    Marks marks;
    Coloring coloring;
    bool sideBySide = false;
    double pixelRatio = 1;  ///< Of a PNG.
};

/// The three picture formats need a QGuiApplication, for their fonts. Only the geometry needs the
/// graph.
Exported exportDrawing(Picture picture, ExportFormat format, const Graph& graph);

}  // namespace fxlens
