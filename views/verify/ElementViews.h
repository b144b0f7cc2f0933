#pragma once

#include <QAbstractTableModel>
#include <QWidget>

#include "core/ops/eval/Array.h"

/// Both show a tensor as a grid: its last dimension across, and all the others down.
namespace fxlens {

/// "[2, 0, 5]"
QString indexText(const eval::Shape& shape, std::size_t element);

/// The elements of a tensor, bold and tinted where `difference` is not 0.
class ElementModel : public QAbstractTableModel {
    Q_OBJECT

public:
    using QAbstractTableModel::QAbstractTableModel;

    /// `difference` counts only if it has the same shape.
    void show(eval::Array values, const std::optional<eval::Array>& difference);
    QModelIndex indexOf(std::size_t element) const;
    std::size_t elementAt(const QModelIndex& index) const;

    int rowCount(const QModelIndex& parent = {}) const override;
    int columnCount(const QModelIndex& parent = {}) const override;
    QVariant data(const QModelIndex& index, int role) const override;
    QVariant headerData(int section, Qt::Orientation orientation, int role) const override;

private:
    eval::Array values_{{0}, 0};
    std::vector<double> heat_;
};

/// Where two results differ, at a glance. A click chooses an element.
class HeatMap : public QWidget {
    Q_OBJECT

public:
    HeatMap();

    void setDifference(const eval::Array& difference);
    void mark(std::size_t element);

signals:
    void chosen(std::size_t element);

protected:
    void paintEvent(QPaintEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;

private:
    QRectF plot() const;

    std::size_t columns_ = 1, marked_ = 0;
    std::vector<double> heat_;
    QString legend_;
};

}  // namespace fxlens
