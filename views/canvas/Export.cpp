#include "views/canvas/Export.h"

#include <QBuffer>
#include <QImage>
#include <QPainter>
#include <QPdfWriter>
#include <QSvgGenerator>
#include <cmath>

#include "core/layout/DrawingText.h"
#include "views/canvas/DrawingPainter.h"
#include "views/common/Text.h"

namespace fxlens {
namespace {

constexpr double kMaxImageSide = 32'000;  // QPainter's raster engine ends at 32,767
constexpr double kMaxImagePixels = 40e6;
constexpr double kMaxPageSide = 14'400;  // PDF's limit, in points

void paintOn(QPaintDevice& device, const DrawingIndex& index, double scale, double detail) {
    const Theme theme = Theme::light();
    QPainter painter(&device);
    painter.scale(scale, scale);
    painter.fillRect(toQt(index.drawing().bounds), theme.background);
    paintDrawing(painter, index, index.drawing().bounds, detail, theme);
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

Exported exportDrawing(const DrawingIndex& index, ExportFormat format) {
    if (format == ExportFormat::Dot) return {drawingDot(index.drawing())};
    if (format == ExportFormat::Geometry) return {drawingJson(index.drawing()) + "\n"};
    const QSizeF size = toQt(index.drawing().bounds).size();
    const double longest = std::max(size.width(), size.height());
    QBuffer buffer;
    buffer.open(QIODevice::WriteOnly);
    double scale = 1;
    if (format == ExportFormat::Png) {
        scale = std::min({1.0, kMaxImageSide / longest,
                          std::sqrt(kMaxImagePixels / (size.width() * size.height()))});
        QImage image((size * scale).toSize().expandedTo({1, 1}), QImage::Format_RGB32);
        image.fill(Theme::light().background);
        paintOn(image, index, scale, scale);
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
        paintOn(svg, index, 1, 1);
    } else {
        const double shrink = std::min(1.0, kMaxPageSide / longest);
        QPdfWriter pdf(&buffer);
        pdf.setResolution(72);
        pdf.setPageSize(QPageSize(size * shrink, QPageSize::Point, {}, QPageSize::ExactMatch));
        pdf.setPageMargins({});
        paintOn(pdf, index, shrink, 1);
    }
    return {buffer.data().toStdString(), scale};
}

}  // namespace fxlens
