#pragma once

#include "core/layout/DrawingIndex.h"

namespace fxlens {

enum class ExportFormat : std::uint8_t { Png, Svg, Pdf, Dot, Geometry };

/// From the extension. Throws std::invalid_argument.
ExportFormat exportFormatOf(const std::string& path);

struct Exported {
    std::string bytes;
    double scale = 1;  ///< Below 1 if the format cannot hold the drawing at full size.
};

/// The three picture formats need a QGuiApplication, for their fonts.
Exported exportDrawing(const DrawingIndex& index, ExportFormat format);

}  // namespace fxlens
