#include "views/canvas/Overlays.h"

#include <QPainter>
#include <cmath>

#include "views/common/Text.h"

namespace fxlens {
namespace {

constexpr double kMargin = 8;
constexpr double kRowHeight = 18, kChipHeight = 22;
constexpr int kFontPixels = 11;

double widthOf(const QString& text) {
    return QFontMetricsF(monospaceFont(kFontPixels)).horizontalAdvance(text);
}

}  // namespace

void paintLegend(QPainter& painter, const Theme& theme, const Coloring& coloring,
                 const QRectF& area) {
    if (coloring.by == ColorBy::Family) return;
    double width = widthOf(toQt(coloring.title));
    for (const std::string& row : coloring.legend)
        width = std::max(width, widthOf(toQt(row)) + kRowHeight);
    const double below = static_cast<double>(coloring.legend.size()) * kRowHeight;
    QRectF row(area.left() + 2 * kMargin, area.bottom() - below - kRowHeight - 2 * kMargin,
               width + 2, kRowHeight);
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setFont(monospaceFont(kFontPixels));
    painter.setPen(theme.wash(theme.wire, 0.5F));
    painter.setBrush(theme.card);
    painter.drawRoundedRect(row.adjusted(-kMargin, -kMargin / 2, kMargin, below + kMargin / 2), 6,
                            6);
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

Chip::Chip(QString label, QPointF place, Qt::Alignment align, const QColor& fill,
           std::function<void()> onClick)
    : text(std::move(label)),
      rect(place, QSizeF(std::ceil(widthOf(text)) + 2.5 * kMargin, kChipHeight)),
      color(fill),
      action(std::move(onClick)) {
    if (align & Qt::AlignHCenter) rect.moveLeft(std::round(place.x() - rect.width() / 2));
    if (align & Qt::AlignRight) rect.moveRight(place.x());
    if (align & Qt::AlignBottom) rect.moveBottom(place.y());
}

void Chip::paint(QPainter& painter, const Theme& theme) const {
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(color.isValid() ? color : theme.wash(theme.wire, 0.5F));
    painter.setBrush(color.isValid() ? color : theme.card);
    painter.drawRoundedRect(rect.adjusted(0.5, 0.5, -0.5, -0.5), kChipHeight / 2, kChipHeight / 2);
    painter.setFont(monospaceFont(kFontPixels));
    painter.setPen(color.isValid() ? theme.background : theme.text);
    painter.drawText(rect, Qt::AlignCenter, text);
}

}  // namespace fxlens
