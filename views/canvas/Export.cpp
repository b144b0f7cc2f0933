#include "views/canvas/Export.h"

#include <QBuffer>
#include <QImage>
#include <QPainter>
#include <QPdfWriter>
#include <QSvgGenerator>
#include <cmath>

#include "core/layout/DrawingText.h"
#include "views/canvas/DrawingPainter.h"
#include "views/canvas/Overlays.h"
#include "views/common/Text.h"

namespace fxlens {
namespace {

constexpr double kMaxImageSide = 32'000;  // QPainter's raster engine ends at 32,767
constexpr double kMaxImagePixels = 40e6;
constexpr double kMaxPageSide = 14'400;  // PDF's limit, in points

/// Side by side, it takes twice the drawing's width.
void paintOn(QPaintDevice& device, const Picture& picture, double scale, double detail) {
    using enum Scene::Side;
    const QRectF bounds = toQt(picture.drawing->drawing().bounds);
    QPainter painter(&device);
    painter.scale(scale, scale);
    for (const Scene::Side side :
         picture.sideBySide ? std::vector{Before, After} : std::vector{Both}) {
        painter.fillRect(bounds, picture.theme.background);
        paintDrawing(painter, {*picture.drawing, picture.theme, picture.marks, detail, side},
                     bounds);
        if (side != Both)
            Chip(side == Before ? "before" : "after", {8, 5}, Qt::AlignLeft, picture.theme.faint)
                .paint(painter, picture.theme);
        if (side != Before) paintLegend(painter, picture.theme, picture.coloring, bounds);
        painter.translate(bounds.width(), 0);
    }
}

}  // namespace

ExportFormat exportFormatOf(const std::string& path) {
    for (const auto& [extension, format] : {std::pair{".png", ExportFormat::Png},
                                            {".svg", ExportFormat::Svg},
                                            {".pdf", ExportFormat::Pdf},
                                            {".dot", ExportFormat::Dot},
                                            {".json", ExportFormat::Geometry}})
        if (toQt(path).endsWith(extension, Qt::CaseInsensitive)) return format;
    throw std::invalid_argument("'" + path + "' must end in .png, .svg, .pdf, .dot or .json");
}

Exported exportDrawing(Picture picture, ExportFormat format, const Graph& graph) {
    const DrawingIndex& index = *picture.drawing;
    picture.marks.coloring = &picture.coloring;
    if (format == ExportFormat::Dot) return {drawingDot(index.drawing())};
    if (format == ExportFormat::Geometry) return {drawingJson(index.drawing(), graph) + "\n"};
    const Rect& bounds = index.drawing().bounds;
    const QSizeF size(bounds.width * (picture.sideBySide ? 2 : 1), bounds.height);
    const double longest = std::max(size.width(), size.height());
    QBuffer buffer;
    buffer.open(QIODevice::WriteOnly);
    double scale = 1;
    if (format == ExportFormat::Png) {
        scale = std::min({picture.pixelRatio, kMaxImageSide / longest,
                          std::sqrt(kMaxImagePixels / (size.width() * size.height()))});
        QImage image((size * scale).toSize().expandedTo({1, 1}), QImage::Format_RGB32);
        image.fill(picture.theme.background);
        paintOn(image, picture, scale, scale);
        constexpr int kLightCompression = 80;
        image.save(&buffer, "PNG", kLightCompression);
    } else if (format == ExportFormat::Svg) {
        QSvgGenerator svg;
        svg.setOutputDevice(&buffer);
        svg.setTitle("FX graph");
        svg.setDescription("Drawn by fxlens");
        svg.setResolution(96);
        svg.setSize(size.toSize());
        svg.setViewBox(QRectF({}, size));
        paintOn(svg, picture, 1, 1);
    } else {
        const double shrink = std::min(1.0, kMaxPageSide / longest);
        QPdfWriter pdf(&buffer);
        pdf.setResolution(72);
        pdf.setPageSize(QPageSize(size * shrink, QPageSize::Point, {}, QPageSize::ExactMatch));
        pdf.setPageMargins({});
        paintOn(pdf, picture, shrink, 1);
    }
    return {buffer.data().toStdString(), scale};
}

}  // namespace fxlens
