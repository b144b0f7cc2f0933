#pragma once

#include <QAbstractItemModel>

#include "core/document/Document.h"
#include "core/document/inspect/Outline.h"

namespace fxlens {

/// The outline of a document. A step does not rebuild it, since a log can have many thousand rows.
class GraphsModel : public QAbstractItemModel {
    Q_OBJECT

public:
    GraphsModel(const Document& document, QObject* parent)
        : QAbstractItemModel(parent), document_(document) {}

    /// Catches up with the document. Returns whether the rows are other ones now.
    bool refresh();
    const std::vector<OutlineRow>& rows() const { return rows_; }
    const OutlineRow& rowAt(const QModelIndex& index) const;
    QModelIndex indexOfRow(std::size_t row) const;
    /// The row of what the canvas shows.
    QModelIndex shownRow() const { return indexOfRow(shown_); }

    QModelIndex index(int row, int column, const QModelIndex& parent = {}) const override;
    QModelIndex parent(const QModelIndex& child) const override;
    int rowCount(const QModelIndex& parent = {}) const override;
    int columnCount(const QModelIndex& /*parent*/ = {}) const override { return 2; }
    QVariant data(const QModelIndex& index, int role) const override;
    QVariant headerData(int section, Qt::Orientation orientation, int role) const override;

private:
    std::vector<std::uint64_t> structure() const;
    const OpenGraph* graphOf(const OutlineRow& row) const;
    QVariant nodeCount(const OutlineRow& row) const;

    const Document& document_;
    std::vector<OutlineRow> rows_{1};
    std::vector<std::uint64_t> structure_;
    std::size_t shown_ = 0;
};

}  // namespace fxlens
