#pragma once

#include <QAbstractItemModel>
#include <functional>

namespace fxlens {

struct TreeRow {
    QStringList cells;
    QString tip;  ///< Plain text.
    std::function<void()> choose;
    bool current = false;  ///< Bold, and selected when the rows are set.
    bool faint = false;
    std::vector<TreeRow> children;
};

/// A read-only model over plain rows.
class TreeModel : public QAbstractItemModel {
    Q_OBJECT

public:
    TreeModel(QStringList headers, QObject* parent);

    void setRows(std::vector<TreeRow> rows);
    const TreeRow& rowAt(const QModelIndex& index) const;
    QModelIndex currentRow() const;

    QModelIndex index(int row, int column, const QModelIndex& parent = {}) const override;
    QModelIndex parent(const QModelIndex& child) const override;
    int rowCount(const QModelIndex& parent = {}) const override;
    int columnCount(const QModelIndex& parent = {}) const override;
    QVariant data(const QModelIndex& index, int role) const override;
    QVariant headerData(int section, Qt::Orientation orientation, int role) const override;

private:
    /// Breadth first, so that the children of a row are neighbours. The first is the root.
    struct Entry {
        TreeRow row;
        std::size_t parent = 0, firstChild = 0;
        int position = 0, childCount = 0;
    };

    const Entry& entryAt(const QModelIndex& index) const;

    QStringList headers_;
    std::vector<Entry> entries_{1};
};

}  // namespace fxlens
