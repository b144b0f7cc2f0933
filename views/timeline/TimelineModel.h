#pragma once

#include <QAbstractItemModel>

#include "core/document/inspect/Timeline.h"
#include "views/timeline/TimelinePanel.h"

namespace fxlens {

/// A Timeline for an item view. It makes a row's text only when that is asked for.
class TimelineModel : public QAbstractItemModel {
    Q_OBJECT

public:
    enum Column : std::uint8_t { Label, Effect, Check, Columns };

    TimelineModel(const Document& document, QWidget* view);

    const Timeline& timeline() const { return timeline_; }
    void rebuild();
    const TimelineRow& rowAt(const QModelIndex& index) const;
    QModelIndex indexOfRow(std::size_t row) const;

    void setMarks(std::function<StepMark(StepId)> markOf);
    /// Says of each step that has left stale metadata which that is.
    std::unordered_map<StepId, QString>& stale() { return stale_; }
    void forgetMarks() { marks_.clear(); }
    /// The weightiest in and below the row.
    StepMark markOf(std::size_t row) const;

    QModelIndex index(int row, int column, const QModelIndex& parent = {}) const override;
    QModelIndex parent(const QModelIndex& child) const override;
    int rowCount(const QModelIndex& parent = {}) const override;
    int columnCount(const QModelIndex& parent = {}) const override;
    QVariant data(const QModelIndex& index, int role) const override;
    QVariant headerData(int section, Qt::Orientation orientation, int role) const override;

private:
    StepMark markOfStep(StepId step) const;
    QString textOf(const QModelIndex& index) const;
    QVariant colorOf(const QModelIndex& index) const;

    const Document& document_;
    const QWidget* view_;
    /// Keeps what the rows refer to, for whoever asks before they are rebuilt.
    std::shared_ptr<const OpenGraph> graph_;
    Timeline timeline_;
    std::function<StepMark(StepId)> markOf_;
    std::unordered_map<StepId, QString> stale_;
    mutable std::unordered_map<std::size_t, StepMark> marks_;  ///< Of rows that hold others.
    mutable std::unordered_map<std::size_t, QString> effects_;
};

}  // namespace fxlens
