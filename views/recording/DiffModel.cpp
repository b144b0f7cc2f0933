#include "views/recording/DiffModel.h"

#include <QWidget>

#include <algorithm>
#include <array>

#include "core/base/Strings.h"
#include "views/common/Text.h"
#include "views/common/Theme.h"

namespace fxlens {

using Kind = NodeDiff::Kind;

void DiffModel::show(std::shared_ptr<const FileDiff::OfGraph> graph, bool all) {
    constexpr std::size_t kAround = 2;
    beginResetModel();
    graph_ = std::move(graph);
    rows_.clear();
    const std::size_t count = graph_ ? graph_->lines.size() : 0;
    for (std::size_t at = 0; at < count; ++at) {
        bool shown = all;
        for (std::size_t near = at - std::min(at, kAround); near <= at + kAround && near < count;
             ++near)
            shown = shown || graph_->lines[near].node.kind != Kind::Same;
        if (shown || rows_.empty() || rows_.back().hidden == 0) rows_.push_back({at});
        if (!shown) ++rows_.back().hidden;
    }
    endResetModel();
}

const FileDiff::Line* DiffModel::lineAt(int row) const {
    const Row& shown = rows_.at(static_cast<std::size_t>(row));
    return shown.hidden > 0 ? nullptr : &graph_->lines[shown.line];
}

int DiffModel::nextDifference(int row, bool forwards) const {
    const int step = forwards ? 1 : -1;
    for (int at = row + step; at >= 0 && at < rowCount(); at += step)
        if (differs(at) && (at == 0 || !differs(at - 1))) return at;
    return -1;
}

int DiffModel::rowCount(const QModelIndex& parent) const {
    return parent.isValid() ? 0 : static_cast<int>(rows_.size());
}

int DiffModel::columnCount(const QModelIndex& parent) const {
    return parent.isValid() ? 0 : Columns;
}

QVariant DiffModel::data(const QModelIndex& index, int role) const {
    if (!index.isValid()) return {};
    const Theme theme = Theme::of(view_->palette());
    const FileDiff::Line* line = lineAt(index.row());
    if (!line) {
        if (role == Qt::ForegroundRole) return theme.faint;
        if (role != Qt::DisplayRole || index.column() == Sign) return {};
        return toQt("⋯ " +
                    counted(rows_[static_cast<std::size_t>(index.row())].hidden, "equal node"));
    }
    const Kind kind = line->node.kind;
    const bool left = index.column() == Left;
    const std::string& path = left ? line->leftName : line->rightName;
    const std::string code =
        path.substr(0, path.rfind('/') + 1) + (left ? line->leftCode : line->rightCode);
    const std::string aspects = joined(line->node.aspects, ", ");
    if (role == Qt::DisplayRole && index.column() == Sign)
        return toQt(std::array<std::string, 4>{"", "− removed", "+ added", "~ " + aspects}.at(
            indexOf(kind)));
    if (role == Qt::DisplayRole) return toQt(code).remove("torch.ops.");
    if (role == Qt::ToolTipRole) return plainTip(toQt(index.column() == Sign ? aspects : code));
    if (role != Qt::BackgroundRole || kind == Kind::Same ||
        index.column() == (kind == Kind::Added     ? Left
                           : kind == Kind::Removed ? Right
                                                   : Columns))
        return {};
    return theme.wash(kind == Kind::Added     ? theme.added
                      : kind == Kind::Removed ? theme.removed
                                              : theme.changed);
}

bool DiffModel::differs(int row) const {
    const FileDiff::Line* line = lineAt(row);
    return line && line->node.kind != Kind::Same;
}

}  // namespace fxlens
