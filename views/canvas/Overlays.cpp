#include "views/canvas/Overlays.h"

#include <QPainter>

#include "views/common/Text.h"

namespace fxlens {
namespace {

constexpr double kMargin = 8;
constexpr double kRowHeight = 18;
constexpr int kFontPixels = 11;

double widthOf(const QString& text) {
    return QFontMetricsF(monospaceFont(kFontPixels)).horizontalAdvance(text);
}

}  // namespace

void paintLegend(QPainter& painter, const Theme& theme, const Coloring& coloring) {
    if (coloring.by == ColorBy::Family) return;
    double width = widthOf(toQt(coloring.title));
    for (const std::string& row : coloring.legend)
        width = std::max(width, widthOf(toQt(row)) + kRowHeight);
    QRectF row(2 * kMargin, 1.5 * kMargin, width + 2, kRowHeight);
    const double below = static_cast<double>(coloring.legend.size()) * kRowHeight;
    painter.setFont(monospaceFont(kFontPixels));
    painter.setPen(theme.wire);
    painter.setBrush(theme.background);
    painter.drawRoundedRect(row.adjusted(-kMargin, -kMargin / 2, kMargin, below + kMargin / 2), 4,
                            4);
    painter.setPen(theme.text);
    painter.drawText(row, Qt::AlignVCenter, toQt(coloring.title));
    for (std::size_t shade = 0; shade < coloring.legend.size(); ++shade) {
        row.translate(0, kRowHeight);
        painter.fillRect(QRectF(row.x(), row.y() + 3, 12, 12),
                         colorOfShade(theme, coloring, shade));
        painter.drawText(row.adjusted(kRowHeight, 0, 0, 0), Qt::AlignVCenter,
                         toQt(coloring.legend[shade]));
    }
}

QRectF hintRect(const QRectF& viewport, const QString& text) {
    const QSizeF size(widthOf(text) + 3 * kMargin, kRowHeight + 4);
    return {{viewport.center().x() - size.width() / 2, viewport.bottom() - size.height() - kMargin},
            size};
}

void paintHint(QPainter& painter, const Theme& theme, const QRectF& rect, const QString& text) {
    if (text.isEmpty()) return;
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(Qt::NoPen);
    painter.setBrush(theme.pending);
    painter.drawRoundedRect(rect, rect.height() / 2, rect.height() / 2);
    painter.setFont(monospaceFont(kFontPixels));
    painter.setPen(theme.background);
    painter.drawText(rect, Qt::AlignCenter, text);
}

}  // namespace fxlens
