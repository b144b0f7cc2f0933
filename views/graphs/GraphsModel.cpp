#include "views/graphs/GraphsModel.h"

#include <QApplication>
#include <QFont>
#include <QStyle>

#include <utility>

#include "views/common/Text.h"

namespace fxlens {

using Kind = OutlineRow::Kind;

bool GraphsModel::refresh() {
    std::vector<std::uint64_t> now = structure();
    const bool rebuild = now != structure_;
    if (rebuild) {
        beginResetModel();
        rows_ = outlineOf(document_.files());
        structure_ = std::move(now);
    }
    const std::size_t former = std::exchange(shown_, 0);
    for (std::size_t at = 1; at < rows_.size() && shown_ == 0; ++at)
        if (rows_[at].subgraph == document_.subgraph() && graphOf(rows_[at]) == &document_.shown())
            shown_ = at;
    if (rebuild) {
        endResetModel();
        return true;
    }
    for (const std::size_t row : {former, shown_})
        if (row != 0) emit dataChanged(indexOfRow(row), indexOfRow(row).siblingAtColumn(1));
    return false;
}

const OutlineRow& GraphsModel::rowAt(const QModelIndex& index) const {
    return rows_[index.isValid() ? index.internalId() : 0];
}

QModelIndex GraphsModel::indexOfRow(std::size_t row) const {
    return row == 0 ? QModelIndex() : createIndex(static_cast<int>(rows_[row].position), 0, row);
}

QModelIndex GraphsModel::index(int row, int column, const QModelIndex& parent) const {
    if (!hasIndex(row, column, parent)) return {};
    return createIndex(row, column, rowAt(parent).children[static_cast<std::size_t>(row)]);
}

QModelIndex GraphsModel::parent(const QModelIndex& child) const {
    return indexOfRow(rowAt(child).parent);
}

int GraphsModel::rowCount(const QModelIndex& parent) const {
    return parent.column() > 0 ? 0 : static_cast<int>(rowAt(parent).children.size());
}

QVariant GraphsModel::data(const QModelIndex& index, int role) const {
    if (!index.isValid()) return {};
    const OutlineRow& row = rowAt(index);
    if (role == Qt::DisplayRole) return index.column() == 0 ? toQt(row.label) : nodeCount(row);
    if (role == Qt::ToolTipRole) return plainTip(toQt(row.detail));
    if (role == Qt::DecorationRole && row.kind == Kind::Gap && index.column() == 0)
        return QApplication::style()->standardIcon(QStyle::SP_MessageBoxWarning);
    if (role != Qt::FontRole) return {};
    QFont font;
    font.setBold(index.internalId() == shown_);
    font.setItalic(row.kind == Kind::Gap || row.kind == Kind::Note);
    return font;
}

QVariant GraphsModel::headerData(int section, Qt::Orientation orientation, int role) const {
    if (orientation != Qt::Horizontal || role != Qt::DisplayRole) return {};
    return section == 0 ? "Graph" : "Nodes";
}

/// Changes just when the rows must: with the files, or with the subgraphs of an open graph.
std::vector<std::uint64_t> GraphsModel::structure() const {
    std::vector<std::uint64_t> parts;
    for (const OpenFile& file : document_.files()) {
        parts.insert(parts.end(), {file.id, file.entries.size()});
        for (const auto& open : file.graphs) {
            if (!open || open->stepper().graph().children(SubgraphId::Root).empty()) continue;
            parts.push_back(reinterpret_cast<std::uintptr_t>(open.get()));
            for (const SubgraphId id : open->stepper().graph().subgraphs())
                parts.push_back(indexOf(id));
        }
    }
    return parts;
}

/// Null also where the document has moved on, and has yet to say so.
const OpenGraph* GraphsModel::graphOf(const OutlineRow& row) const {
    const auto& files = document_.files();
    const bool there = row.kind == Kind::Graph && row.file < files.size() &&
                       row.entry < files[row.file].graphs.size();
    return there ? files[row.file].graphs[row.entry].get() : nullptr;
}

QVariant GraphsModel::nodeCount(const OutlineRow& row) const {
    if (const OpenGraph* open = graphOf(row)) {
        const Graph& graph = open->stepper().graph();
        return graph.contains(row.subgraph) ? QString::number(graph.size(row.subgraph)) : QString();
    }
    return row.kind == Kind::Graph ? QString::number(row.nodes) : QString();
}

}  // namespace fxlens
