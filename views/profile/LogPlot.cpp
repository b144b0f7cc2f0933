#include "views/profile/LogPlot.h"

#include <QPainter>
#include <cmath>

#include "views/common/Theme.h"

namespace fxlens {
namespace {

void drawMarker(QPainter& painter, QPointF at, qsizetype shape) {
    const QRectF box(at - QPointF(3.5, 3.5), QSizeF(7, 7));
    if (shape % 3 == 0)
        painter.drawEllipse(box);
    else if (shape % 3 == 1)
        painter.drawRect(box);
    else
        painter.drawPolygon(QPolygonF{box.bottomLeft(), box.bottomRight(), {at.x(), box.top()}});
}

QString tickText(int exponent) {
    return exponent >= 3 && exponent < 6 ? QString("%1k").arg(std::pow(10, exponent - 3))
                                         : QString::number(std::pow(10, exponent));
}

}  // namespace

LogPlot::LogPlot(QString xTitle, QString yTitle)
    : xTitle_(std::move(xTitle)), yTitle_(std::move(yTitle)) {
    setMinimumHeight(200);
    setAccessibleName(yTitle_ + " by " + xTitle_);
}

void LogPlot::setSeries(QList<Series> series) {
    for (Series& one : series)
        one.points.removeIf([](QPointF point) {
            return !(point.x() > 0 && point.y() > 0 && std::isfinite(point.x() + point.y()));
        });
    series_ = std::move(series);
    update();
}

void LogPlot::paintEvent(QPaintEvent* /*event*/) {
    QPolygonF exponents;
    for (const Series& one : series_)
        for (const QPointF point : one.points)
            exponents << QPointF(std::log10(point.x()), std::log10(point.y()));
    if (exponents.isEmpty()) return;
    const QRect decades = exponents.boundingRect().adjusted(0, 0, 0, 1e-6).toAlignedRect();
    const int line = fontMetrics().height();
    const QRectF area = QRectF(rect()).adjusted(2.5 * line, 1.6 * line, -line, -2.2 * line);
    const auto place = [&](double x, double y) {
        return QPointF(
            area.left() + (x - decades.x()) / std::max(1, decades.width()) * area.width(),
            area.bottom() - (y - decades.y()) / std::max(1, decades.height()) * area.height());
    };

    const Theme theme = Theme::of(palette());
    QPainter painter(this);
    const auto rule = [&](QPointF from, QPointF to, QPointF textCenter, int exponent) {
        painter.setPen(theme.wash(theme.wire, 0.4F));
        painter.drawLine(from, to);
        painter.setPen(theme.faint);
        painter.drawText(QRectF(textCenter - QPointF(30, line), QSizeF(60, 2 * line)),
                         Qt::AlignCenter, tickText(exponent));
    };
    for (int x = decades.x(); x <= decades.x() + decades.width(); ++x) {
        const QPointF foot = place(x, decades.y());
        rule(foot, {foot.x(), area.top()}, foot + QPointF(0, 0.6 * line), x);
    }
    for (int y = decades.y(); y <= decades.y() + decades.height(); ++y) {
        const QPointF start = place(decades.x(), y);
        rule(start, {area.right(), start.y()}, start - QPointF(1.2 * line, 0), y);
    }
    painter.drawText(rect(), Qt::AlignTop | Qt::AlignLeft, yTitle_);
    painter.drawText(rect(), Qt::AlignBottom | Qt::AlignHCenter, xTitle_);

    painter.setRenderHint(QPainter::Antialiasing);
    const QList<QColor> colors{theme.selection, theme.pending, theme.faint};
    for (qsizetype i = series_.size(); i-- > 0;) {
        QPolygonF points;
        for (const QPointF point : series_[i].points)
            points << place(std::log10(point.x()), std::log10(point.y()));
        painter.setPen(QPen(colors[i % colors.size()], 1.5));
        painter.setBrush(painter.pen().color());
        painter.drawPolyline(points);
        const QPointF key(area.right() - 8,
                          area.bottom() - (static_cast<double>(series_.size() - i) - 0.3) * line);
        points << key;
        if (series_[i].marked)
            for (const QPointF point : points) drawMarker(painter, point, i);
        else
            painter.drawLine(key - QPointF(5, 0), key + QPointF(5, 0));
        painter.setPen(theme.text);
        painter.drawText(QRectF(area.left(), key.y() - line, area.width() - 18, 2 * line),
                         Qt::AlignRight | Qt::AlignVCenter, series_[i].label);
    }
}

}  // namespace fxlens
