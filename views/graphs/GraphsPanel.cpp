#include "views/graphs/GraphsPanel.h"

#include <QHeaderView>
#include <QKeyEvent>
#include <QScrollBar>

#include "views/common/Text.h"
#include "views/graphs/GraphsModel.h"

namespace fxlens {
namespace {

/// A longer tree starts with only the way to the shown graph open.
constexpr std::size_t kMaxUnfoldedRows = 100;

QString keyOf(const QModelIndex& index) {
    return index.isValid() ? keyOf(index.parent()) + '\n' + index.data().toString() : QString();
}

}  // namespace

GraphsPanel::GraphsPanel(LiveDocument& document) : model_(new GraphsModel(document, this)) {
    setModel(model_);
    setUniformRowHeights(true);
    setIndentation(12);
    setFrameShape(QFrame::NoFrame);
    setTextElideMode(Qt::ElideMiddle);
    header()->setStretchLastSection(false);
    header()->setSectionResizeMode(0, QHeaderView::Stretch);
    header()->resizeSection(1, fontMetrics().horizontalAdvance("0000000"));
    connect(this, &QTreeView::clicked, this, &GraphsPanel::choose);
    connect(this, &QTreeView::expanded, this,
            [this](const QModelIndex& row) { unfolded_[keyOf(row)] = true; });
    connect(this, &QTreeView::collapsed, this,
            [this](const QModelIndex& row) { unfolded_[keyOf(row)] = false; });
    connect(&document, &LiveDocument::changed, this, [this](Document::Event event) {
        using enum Document::Event;
        if (event == Graph || event == Subgraph || event == State) refresh(event != State);
    });
}

void GraphsPanel::keyPressEvent(QKeyEvent* event) {
    const QModelIndex before = currentIndex();
    QTreeView::keyPressEvent(event);
    if (currentIndex() != before || event->key() == Qt::Key_Return) choose(currentIndex());
}

void GraphsPanel::refresh(bool follow) {
    const int scrolled = verticalScrollBar()->value();
    const bool rebuilt = model_->refresh();
    if (rebuilt) {
        restoreFolds();
        executeDelayedItemsLayout();
        verticalScrollBar()->setValue(scrolled);
    }
    const QModelIndex shown = model_->shownRow();
    if (follow) {
        for (QModelIndex above = shown.parent(); above.isValid(); above = above.parent())
            expand(above);
        scrollTo(shown);
    }
    if (follow || rebuilt) setCurrentIndex(shown);
    viewport()->update();
}

void GraphsPanel::restoreFolds() {
    // With a layout pending, `expand` only takes note.
    scheduleDelayedItemsLayout();
    const QHash<QString, bool> byUser = unfolded_;
    const std::vector<OutlineRow>& rows = model_->rows();
    std::vector<std::size_t> rowsOfFile(rows[0].children.size());
    for (std::size_t at = 1; at < rows.size(); ++at) ++rowsOfFile[rows[at].file];
    for (std::size_t at = 1; at < rows.size(); ++at) {
        const OutlineRow& row = rows[at];
        if (row.kind != OutlineRow::Kind::Graph)
            setFirstColumnSpanned(static_cast<int>(row.position), model_->indexOfRow(row.parent),
                                  true);
        if (row.children.empty()) continue;
        const bool byDefault = row.parent == 0 || row.kind == OutlineRow::Kind::Graph ||
                               rowsOfFile[row.file] <= kMaxUnfoldedRows;
        const QModelIndex index = model_->indexOfRow(at);
        if (byUser.value(keyOf(index), byDefault && !row.isAside)) expand(index);
    }
    unfolded_ = byUser;
}

void GraphsPanel::choose(const QModelIndex& index) {
    // A copy, because choosing may replace the rows.
    const OutlineRow row = model_->rowAt(index);
    if (row.kind == OutlineRow::Kind::Graph) emit chosen(row.file, row.entry, row.subgraph);
    if (row.kind == OutlineRow::Kind::Gap || row.kind == OutlineRow::Kind::Note)
        emit gapChosen(toQt(row.detail));
}

}  // namespace fxlens
