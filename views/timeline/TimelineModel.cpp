#include "views/timeline/TimelineModel.h"

#include <QFont>

#include <algorithm>

#include "core/base/Strings.h"
#include "views/common/Text.h"
#include "views/common/Theme.h"

namespace fxlens {

using Kind = TimelineRow::Kind;
using Weight = StepMark::Weight;

TimelineModel::TimelineModel(const Document& document, QWidget* view)
    : QAbstractItemModel(view), document_(document), view_(view) {}

void TimelineModel::rebuild() {
    beginResetModel();
    timeline_ = document_.isEmpty() ? Timeline() : Timeline(document_);
    graph_ = document_.shownGraph();
    marks_.clear();
    effects_.clear();
    endResetModel();
}

const TimelineRow& TimelineModel::rowAt(const QModelIndex& index) const {
    return timeline_.rows()[index.isValid() ? index.internalId() : 0];
}

QModelIndex TimelineModel::indexOfRow(std::size_t row) const {
    return row == 0 ? QModelIndex()
                    : createIndex(static_cast<int>(timeline_.rows()[row].position), 0, row);
}

void TimelineModel::setMarks(std::function<StepMark(StepId)> markOf) {
    markOf_ = std::move(markOf);
    forgetMarks();
}

StepMark TimelineModel::markOf(std::size_t row) const {
    const TimelineRow& own = timeline_.rows()[row];
    if (own.kind == Kind::Step) return markOfStep(own.state);
    if (own.steps == 0) return {};
    if (const auto known = marks_.find(row); known != marks_.end()) return known->second;
    StepMark weightiest;
    for (const std::size_t child : own.children)
        if (StepMark mark = markOf(child); mark.weight > weightiest.weight)
            weightiest = std::move(mark);
    return marks_[row] = weightiest;
}

QModelIndex TimelineModel::index(int row, int column, const QModelIndex& parent) const {
    if (!hasIndex(row, column, parent)) return {};
    return createIndex(row, column, rowAt(parent).children[static_cast<std::size_t>(row)]);
}

QModelIndex TimelineModel::parent(const QModelIndex& child) const {
    return indexOfRow(rowAt(child).parent);
}

int TimelineModel::rowCount(const QModelIndex& parent) const {
    return parent.column() > 0 ? 0 : static_cast<int>(rowAt(parent).children.size());
}

int TimelineModel::columnCount(const QModelIndex& /*parent*/) const { return Columns; }

QVariant TimelineModel::data(const QModelIndex& index, int role) const {
    if (!index.isValid()) return {};
    const TimelineRow& row = rowAt(index);
    if (role == Qt::DisplayRole) return textOf(index);
    if (role == Qt::ForegroundRole) return colorOf(index);
    if (role == Qt::ToolTipRole) {
        const QString check = markOf(index.internalId()).tip;
        return plainTip(
            index.column() == Check
                ? check
                : (toQt(abbreviated(timeline_.detailOf(row), 3000)) + '\n' + check).trimmed());
    }
    if (role != Qt::FontRole) return {};
    QFont font;
    font.setBold(timeline_.rowOf(graph_->stepper().history().current()) == index.internalId());
    font.setItalic(!timeline_.isReached(row));
    return font;
}

QVariant TimelineModel::headerData(int section, Qt::Orientation orientation, int role) const {
    if (orientation != Qt::Horizontal || role != Qt::DisplayRole) return {};
    return QStringList{"Step", "Effect", "Check"}.value(section);
}

StepMark TimelineModel::markOfStep(StepId step) const {
    const bool shown = !document_.isEmpty() && &document_.shown() == graph_.get();
    StepMark mark = markOf_ && shown ? markOf_(step) : StepMark();
    const auto stale = stale_.find(step);
    if (stale == stale_.end()) return mark;
    mark.text = mark.weight == Weight::Wrong ? mark.text + ", stale" : "stale";
    mark.weight = std::max(mark.weight, Weight::Warning);
    mark.tip = (mark.tip + '\n' + stale->second).trimmed();
    return mark;
}

QString TimelineModel::textOf(const QModelIndex& index) const {
    if (index.column() == Label) return toQt(timeline_.labelOf(rowAt(index)));
    if (index.column() == Check) return markOf(index.internalId()).text;
    const auto [effect, isNew] = effects_.try_emplace(index.internalId());
    if (isNew) effect->second = toQt(timeline_.effectOf(rowAt(index)));
    return effect->second;
}

QVariant TimelineModel::colorOf(const QModelIndex& index) const {
    const Theme theme = Theme::of(view_->palette());
    const TimelineRow& row = rowAt(index);
    if (index.column() == Check) {
        const Weight weight = markOf(index.internalId()).weight;
        return weight == Weight::Wrong     ? theme.removed
               : weight == Weight::Warning ? theme.pending
                                           : theme.added;
    }
    if (row.kind == Kind::Remark && graph_->stepper().recorded()->remarks[row.index].isError)
        return theme.removed;
    if (row.kind == Kind::Source || row.kind == Kind::Derived) return theme.selection;
    const bool aside = row.kind == Kind::QuietPasses || row.kind == Kind::IdleFirings ||
                       row.kind == Kind::DistantMisses;
    return aside || !timeline_.isReached(row) ? theme.faint : QVariant();
}

}  // namespace fxlens
