#include "views/timeline/TimelinePanel.h"

#include <QHeaderView>
#include <QKeyEvent>
#include <QMenu>
#include <QScopedValueRollback>
#include <QScrollBar>

#include "core/document/inspect/RunMisses.h"
#include "views/common/Text.h"
#include "views/timeline/TimelineModel.h"

namespace fxlens {

using Kind = TimelineRow::Kind;

TimelinePanel::TimelinePanel(LiveDocument& document)
    : document_(document),
      model_(new TimelineModel(document, this)),
      staleJobs_([this](const QString& message) {
          staleJobs_.discard();
          staleSearch_ = {};
          emit failed("The steps were not checked for stale metadata: " + message);
      }) {
    setModel(model_);
    setUniformRowHeights(true);
    setIndentation(10);
    setFrameShape(QFrame::NoFrame);
    header()->setStretchLastSection(false);
    header()->setSectionResizeMode(QHeaderView::ResizeToContents);
    header()->setSectionResizeMode(0, QHeaderView::Stretch);
    header()->setResizeContentsPrecision(0);  // only the rows in view
    connect(this, &QTreeView::clicked, this, [this](const QModelIndex& row) { choose(row, true); });
    connect(this, &QTreeView::doubleClicked, this, [this](const QModelIndex& row) {
        if (const RecordedRule* rule = model_->timeline().ruleOf(model_->rowAt(row)))
            emit textChosen(toQt(rule->listing()));
    });
    for (const bool open : {true, false})
        connect(this, open ? &QTreeView::expanded : &QTreeView::collapsed, this,
                [this, open](const QModelIndex& row) {
                    if (!restoring_) unfolded_[row.internalId()] = open;
                });
    staleDelay_.setSingleShot(true);
    connect(&staleDelay_, &QTimer::timeout, this, &TimelinePanel::findStaleSteps);
    connect(&document, &LiveDocument::changed, this, [this](Document::Event event) {
        if (event == Document::Event::Graph) showOtherGraph();
        if (event == Document::Event::State) refresh();
    });
}

void TimelinePanel::setMarks(std::function<StepMark(StepId)> markOf) {
    model_->setMarks(std::move(markOf));
}

void TimelinePanel::marksChanged() {
    model_->forgetMarks();
    setColumnHidden(TimelineModel::Check, model_->markOf(0).weight == StepMark::Weight::None);
    resizeColumnToContents(TimelineModel::Check);
    viewport()->update();
}

void TimelinePanel::keyPressEvent(QKeyEvent* event) {
    const QModelIndex before = currentIndex();
    QTreeView::keyPressEvent(event);
    const bool entered = event->key() == Qt::Key_Return || event->key() == Qt::Key_Enter;
    if (currentIndex() != before || entered) choose(currentIndex(), entered);
}

void TimelinePanel::contextMenuEvent(QContextMenuEvent* event) {
    choose(currentIndex(), false);
    QMenu::exec(actions(), event->globalPos(), nullptr, this);
}

void TimelinePanel::showOtherGraph() {
    staleJobs_.discard();
    staleSearch_ = {};
    model_->stale().clear();
    unfolded_.clear();
    verticalScrollBar()->setValue(0);
    rebuild();
    if (document_.isEmpty()) return;
    followCurrentState();
    staleDelay_.start(200);
}

void TimelinePanel::refresh() {
    if (document_.isEmpty()) return;
    const bool outdated = !model_->timeline().isUpToDate();
    if (outdated) {
        rebuild();
        staleDelay_.start(200);
    }
    if (outdated || !choosing_) followCurrentState();
    resizeColumnToContents(TimelineModel::Effect);
    viewport()->update();
}

void TimelinePanel::rebuild() {
    const QScopedValueRollback restoring(restoring_, true);
    const int scrolled = verticalScrollBar()->value();
    model_->rebuild();
    // With a layout pending, `expand` only takes note.
    scheduleDelayedItemsLayout();
    const std::vector<TimelineRow>& rows = model_->timeline().rows();
    for (std::size_t at = 1; at < rows.size(); ++at) {
        if (!rows[at].hasEffect())
            setFirstColumnSpanned(static_cast<int>(rows[at].position),
                                  model_->indexOfRow(rows[at].parent), true);
        if (rows[at].children.empty()) continue;
        const auto chosen = unfolded_.find(at);
        if (chosen == unfolded_.end() ? rows[at].unfolded : chosen->second)
            expand(model_->indexOfRow(at));
    }
    executeDelayedItemsLayout();
    verticalScrollBar()->setValue(scrolled);
    marksChanged();
}

void TimelinePanel::followCurrentState() {
    const Timeline& timeline = model_->timeline();
    std::size_t row = timeline.rowOf(document_.history().current());
    // A firing that changed nothing is not worth unfolding all the others for.
    if (const std::size_t above = timeline.rows()[row].parent;
        timeline.rows()[above].kind == Kind::IdleFirings && !isExpanded(model_->indexOfRow(above)))
        row = above;
    const QModelIndex index = model_->indexOfRow(row);
    scrollTo(index);
    setCurrentIndex(index);
}

/// Passing over a row with the keys is not firm: it leaves neither the graph, the branch nor the
/// panel.
void TimelinePanel::choose(const QModelIndex& index, bool firmly) {
    if (!index.isValid()) return;
    const QScopedValueRollback choosing(choosing_, true);
    // Copies, because going elsewhere may replace the rows.
    const TimelineRow& shown = model_->rowAt(index);
    const Kind kind = shown.kind;
    const StepId state = shown.state;
    const std::size_t item = shown.index;
    const bool leaves = kind == Kind::Source || kind == Kind::Derived;
    if (!firmly && (leaves || kind == Kind::OtherBranch)) return;
    if (leaves) return follow(document_, GraphLink(model_->timeline().linkOf(shown)));
    if (kind == Kind::Remark && firmly) emit textChosen(toQt(model_->timeline().detailOf(shown)));
    if (kind == Kind::Miss) return showMiss(item, firmly);
    if (state != StepId::None) document_.goTo(state);
    if (kind == Kind::Step) emit stepChosen();
}

void TimelinePanel::showMiss(std::size_t index, bool firmly) {
    const RecordedMiss miss = document_.stepper().recorded()->misses[index];
    if (const auto rule = fxlens::showMiss(document_, miss); rule && firmly)
        emit attemptRequested(*rule, miss.anchor);
}

void TimelinePanel::findStaleSteps() {
    if (document_.isEmpty() || document_.history().size() == 1) return;
    staleJobs_.start([this, batch = staleSearch_.nextBatch(document_.shown())](const Job& job) {
        job.post([this, found = batch(job)] {
            for (const auto& [step, text] : found) model_->stale()[step] = toQt(text);
            if (!found.empty()) marksChanged();
        });
    });
}

}  // namespace fxlens
