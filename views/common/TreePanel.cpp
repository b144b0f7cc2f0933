#include "views/common/TreePanel.h"

#include <QHeaderView>
#include <QKeyEvent>
#include <QScrollBar>
#include <algorithm>
#include <utility>

#include "views/common/Text.h"

namespace fxlens {

/// The id of an index is 0 at the top level, and below it one more than its parent's row.
class TreeModel : public QAbstractItemModel {
public:
    TreeModel(QStringList headers, QObject* owner)
        : QAbstractItemModel(owner), headers_(std::move(headers)) {}

    void setRows(std::vector<TreeRow> rows) {
        beginResetModel();
        rows_ = std::move(rows);
        endResetModel();
    }

    const TreeRow& rowAt(const QModelIndex& index) const {
        const auto& rows = index.internalId() == 0 ? rows_ : rows_[index.internalId() - 1].children;
        return rows[static_cast<std::size_t>(index.row())];
    }

    QModelIndex index(int row, int column, const QModelIndex& parent) const override {
        if (!hasIndex(row, column, parent)) return {};
        return createIndex(row, column,
                           parent.isValid() ? static_cast<quintptr>(parent.row()) + 1 : 0);
    }

    QModelIndex parent(const QModelIndex& child) const override {
        const auto id = static_cast<int>(child.internalId());
        return id == 0 ? QModelIndex() : createIndex(id - 1, 0);
    }

    int rowCount(const QModelIndex& parent) const override {
        if (parent.column() > 0 || parent.internalId() > 0) return 0;
        return static_cast<int>((parent.isValid() ? rowAt(parent).children : rows_).size());
    }

    int columnCount(const QModelIndex& /*parent*/) const override {
        return static_cast<int>(headers_.size());
    }

    QVariant data(const QModelIndex& index, int role) const override {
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

    QVariant headerData(int section, Qt::Orientation orientation, int role) const override {
        return orientation == Qt::Horizontal && role == Qt::DisplayRole ? headers_.value(section)
                                                                        : QVariant();
    }

private:
    QStringList headers_;
    std::vector<TreeRow> rows_;
};

TreePanel::TreePanel(const QStringList& headers) : model_(new TreeModel(headers, this)) {
    setModel(model_);
    setUniformRowHeights(true);
    setIndentation(14);
    setFrameShape(QFrame::NoFrame);
    header()->setStretchLastSection(false);
    header()->setSectionResizeMode(QHeaderView::ResizeToContents);
    header()->setSectionResizeMode(0, QHeaderView::Stretch);
    header()->setResizeContentsPrecision(0);  // only the rows in view
    connect(this, &QTreeView::clicked, this, &TreePanel::choose);
}

void TreePanel::setRows(std::vector<TreeRow> rows) {
    const int scrolled = verticalScrollBar()->value();
    const auto at = std::ranges::find(rows, true, &TreeRow::current) - rows.begin();
    model_->setRows(std::move(rows));
    expandAll();
    verticalScrollBar()->setValue(scrolled);
    if (const QModelIndex current = model_->index(static_cast<int>(at), 0, {}); current.isValid())
        setCurrentIndex(current);
}

void TreePanel::keyPressEvent(QKeyEvent* event) {
    const QModelIndex before = currentIndex();
    QTreeView::keyPressEvent(event);
    if (currentIndex() != before || event->key() == Qt::Key_Return) choose(currentIndex());
}

void TreePanel::choose(const QModelIndex& index) {
    if (!index.isValid()) return;
    // A copy, because choosing replaces the rows.
    if (const auto action = model_->rowAt(index).choose) action();
}

}  // namespace fxlens
