#pragma once

#include <QAbstractTableModel>

#include "core/recording/compare/FileDiff.h"

namespace fxlens {

/// Two graphs as code side by side, with a sign between them that says how each row differs.
class DiffModel : public QAbstractTableModel {
    Q_OBJECT

public:
    enum Column : std::uint8_t { Left, Sign, Right, Columns };

    explicit DiffModel(QWidget* view) : QAbstractTableModel(view), view_(view) {}

    /// `graph` may be null. Without `all`, only the differences are shown, each with a few rows
    /// around it.
    void show(std::shared_ptr<const FileDiff::OfGraph> graph, bool all);
    /// Null for a row that stands for a stretch of equal ones.
    const FileDiff::Line* lineAt(int row) const;
    /// The first row of the next stretch of differences, or -1.
    int nextDifference(int row, bool forwards) const;

    int rowCount(const QModelIndex& parent = {}) const override;
    int columnCount(const QModelIndex& parent = {}) const override;
    QVariant data(const QModelIndex& index, int role) const override;

private:
    struct Row {
        std::size_t line;
        std::size_t hidden = 0;
    };

    bool differs(int row) const;

    const QWidget* view_;
    std::shared_ptr<const FileDiff::OfGraph> graph_;
    std::vector<Row> rows_;
};

}  // namespace fxlens
