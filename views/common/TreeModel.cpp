#include "views/common/TreeModel.h"

#include <QColor>
#include <QFont>

#include <utility>

#include "views/common/Text.h"

namespace fxlens {

TreeModel::TreeModel(QStringList headers, QObject* parent)
    : QAbstractItemModel(parent), headers_(std::move(headers)) {}

void TreeModel::setRows(std::vector<TreeRow> rows) {
    beginResetModel();
    entries_.assign(1, {});
    entries_[0].row.children = std::move(rows);
    for (std::size_t at = 0; at < entries_.size(); ++at) {
        std::vector<TreeRow> children = std::exchange(entries_[at].row.children, {});
        entries_[at].firstChild = entries_.size();
        entries_[at].childCount = static_cast<int>(children.size());
        int position = 0;
        for (TreeRow& child : children)
            entries_.push_back({.row = std::move(child), .parent = at, .position = position++});
    }
    endResetModel();
}

const TreeRow& TreeModel::rowAt(const QModelIndex& index) const { return entryAt(index).row; }

QModelIndex TreeModel::currentRow() const {
    for (std::size_t at = 1; at < entries_.size(); ++at)
        if (entries_[at].row.current) return createIndex(entries_[at].position, 0, at);
    return {};
}

QModelIndex TreeModel::index(int row, int column, const QModelIndex& parent) const {
    if (!hasIndex(row, column, parent)) return {};
    return createIndex(row, column, entryAt(parent).firstChild + static_cast<std::size_t>(row));
}

QModelIndex TreeModel::parent(const QModelIndex& child) const {
    const std::size_t above = entryAt(child).parent;
    return above == 0 ? QModelIndex() : createIndex(entries_[above].position, 0, above);
}

int TreeModel::rowCount(const QModelIndex& parent) const {
    return parent.column() > 0 ? 0 : entryAt(parent).childCount;
}

int TreeModel::columnCount(const QModelIndex& /*parent*/) const {
    return static_cast<int>(headers_.size());
}

QVariant TreeModel::data(const QModelIndex& index, int role) const {
    if (!index.isValid()) return {};
    const TreeRow& row = rowAt(index);
    if (role == Qt::DisplayRole) return row.cells.value(index.column());
    if (role == Qt::ToolTipRole) return plainTip(row.tip);
    if (role == Qt::ForegroundRole && row.faint) return QColor(0x8a929c);
    if (role != Qt::FontRole || !(row.current || row.faint)) return {};
    QFont font;
    font.setBold(row.current);
    font.setItalic(row.faint);
    return font;
}

QVariant TreeModel::headerData(int section, Qt::Orientation orientation, int role) const {
    return orientation == Qt::Horizontal && role == Qt::DisplayRole ? headers_.value(section)
                                                                    : QVariant();
}

const TreeModel::Entry& TreeModel::entryAt(const QModelIndex& index) const {
    return entries_[index.isValid() ? index.internalId() : 0];
}

}  // namespace fxlens
