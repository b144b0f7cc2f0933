#include "views/verify/ElementViews.h"

#include <QApplication>
#include <QMouseEvent>
#include <QPainter>
#include <algorithm>
#include <cmath>

#include "views/common/Theme.h"

namespace fxlens {
namespace {

using eval::Array;
using eval::real;

std::size_t columnsOf(const Array& array) {
    return array.rank() == 0 ? 1 : std::max<std::size_t>(array.fromEnd(1), 1);
}

double largestFinite(const Array& difference) {
    double largest = 0;
    for (const double value : difference.values)
        if (std::isfinite(value)) largest = std::max(largest, value);
    return largest;
}

/// From 0 to 1, or infinity.
std::vector<double> heatOf(const Array& difference) {
    const double largest = largestFinite(difference);
    return (difference / (largest > 0 ? largest : 1.0)).values;
}

QColor colorOf(double heat, const Theme& theme) {
    if (std::isinf(heat)) return theme.text;
    return heat == 0 ? theme.background : Theme::heat(heat);
}

}  // namespace

QString indexText(const eval::Shape& shape, std::size_t element) {
    QStringList indices;
    for (std::size_t d = shape.size(); d > 0 && shape[d - 1] > 0; --d) {
        indices.prepend(QString::number(element % shape[d - 1]));
        element /= shape[d - 1];
    }
    return "[" + indices.join(", ") + "]";
}

void ElementModel::show(Array values, const std::optional<Array>& difference) {
    beginResetModel();
    values_ = std::move(values);
    heat_ = difference && difference->shape == values_.shape ? heatOf(*difference)
                                                             : std::vector<double>(values_.size());
    endResetModel();
}

QModelIndex ElementModel::indexOf(std::size_t element) const {
    return index(static_cast<int>(element / columnsOf(values_)),
                 static_cast<int>(element % columnsOf(values_)));
}

std::size_t ElementModel::elementAt(const QModelIndex& index) const {
    return static_cast<std::size_t>(index.row()) * columnsOf(values_) +
           static_cast<std::size_t>(index.column());
}

int ElementModel::rowCount(const QModelIndex& parent) const {
    return parent.isValid() ? 0 : static_cast<int>(values_.size() / columnsOf(values_));
}

int ElementModel::columnCount(const QModelIndex& parent) const {
    return parent.isValid() ? 0 : static_cast<int>(columnsOf(values_));
}

QVariant ElementModel::data(const QModelIndex& index, int role) const {
    if (!index.isValid()) return {};
    const std::size_t element = elementAt(index);
    if (role == Qt::DisplayRole) return QString::number(values_[element], 'g', 5);
    if (role == Qt::ToolTipRole) return QString::number(values_[element], 'g', 17);
    if (role == Qt::TextAlignmentRole) return static_cast<int>(Qt::AlignRight | Qt::AlignVCenter);
    if (heat_[element] == 0) return {};
    if (role == Qt::BackgroundRole)
        return Theme::of(QApplication::palette())
            .wash(Theme::heat(std::min(heat_[element], 1.0)), 0.4F);
    if (role != Qt::FontRole) return {};
    QFont font;
    font.setBold(true);
    return font;
}

QVariant ElementModel::headerData(int section, Qt::Orientation orientation, int role) const {
    if (role != Qt::DisplayRole) return {};
    if (orientation == Qt::Horizontal || values_.rank() < 2) return section;
    return indexText({values_.shape.begin(), values_.shape.end() - 1},
                     static_cast<std::size_t>(section));
}

HeatMap::HeatMap() {
    setMinimumSize(150, 70);
    setAccessibleName("Heat map of the difference");
    setCursor(Qt::CrossCursor);
}

void HeatMap::setDifference(const Array& difference) {
    columns_ = columnsOf(difference);
    heat_ = heatOf(difference);
    const double largest = largestFinite(difference);
    const bool special = std::ranges::any_of(heat_, [](double heat) { return std::isinf(heat); });
    legend_ = largest > 0 ? QString("Red: off by %1").arg(largest, 0, 'g', 2)
              : special   ? "Marked: NaN or infinity"
                          : "All elements are equal";
    setToolTip(
        "Blank where the results are equal, and from yellow to red as they differ more.\n"
        "In the colour of text where only one is NaN or infinite.");
    update();
}

void HeatMap::mark(std::size_t element) {
    marked_ = element;
    update();
}

QRectF HeatMap::plot() const {
    return QRectF(rect()).adjusted(1, 1, -2, -fontMetrics().height() - 4);
}

void HeatMap::paintEvent(QPaintEvent* /*event*/) {
    if (heat_.empty()) return;
    const Theme theme = Theme::of(palette());
    const QRectF area = plot();
    const std::size_t rows = heat_.size() / columns_;
    // A pixel shows the largest of its elements, so that a single one is never lost.
    const auto across = std::min(columns_, static_cast<std::size_t>(std::max(area.width(), 1.0)));
    const auto down = std::min(rows, static_cast<std::size_t>(std::max(area.height(), 1.0)));
    std::vector<double> cells(across * down);
    for (std::size_t i = 0; i < heat_.size(); ++i) {
        double& cell =
            cells[i / columns_ * down / rows * across + i % columns_ * across / columns_];
        cell = std::max(cell, heat_[i]);
    }
    QImage image(static_cast<int>(across), static_cast<int>(down), QImage::Format_RGB32);
    for (std::size_t i = 0; i < cells.size(); ++i)
        image.setPixelColor(static_cast<int>(i % across), static_cast<int>(i / across),
                            colorOf(cells[i], theme));

    QPainter painter(this);
    painter.drawImage(area, image);
    painter.setPen(theme.faint);
    painter.drawRect(area);
    painter.setPen(theme.text);
    painter.drawText(rect(), Qt::AlignBottom | Qt::AlignLeft, legend_);
    const QSizeF cell(area.width() / real(columns_), area.height() / real(rows));
    painter.setPen(QPen(theme.selection, 2));
    painter.drawRect(QRectF(area.topLeft() + QPointF(cell.width() * real(marked_ % columns_),
                                                     cell.height() * real(marked_ / columns_)),
                            cell));
}

void HeatMap::mousePressEvent(QMouseEvent* event) {
    const QRectF area = plot();
    if (heat_.empty() || !area.contains(event->position())) return;
    const QPointF at = event->position() - area.topLeft();
    const auto place = [](double fraction, std::size_t count) {
        return std::min(static_cast<std::size_t>(fraction * real(count)), count - 1);
    };
    emit chosen(place(at.y() / area.height(), heat_.size() / columns_) * columns_ +
                place(at.x() / area.width(), columns_));
}

}  // namespace fxlens
