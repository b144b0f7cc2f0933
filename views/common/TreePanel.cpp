#include "views/common/TreePanel.h"

#include <QHeaderView>
#include <QKeyEvent>
#include <QScrollBar>

namespace fxlens {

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
    model_->setRows(std::move(rows));
    expandAll();
    verticalScrollBar()->setValue(scrolled);
    if (const QModelIndex current = model_->currentRow(); current.isValid())
        setCurrentIndex(current);
}

void TreePanel::keyPressEvent(QKeyEvent* event) {
    const QModelIndex before = currentIndex();
    QTreeView::keyPressEvent(event);
    if (currentIndex() != before || event->key() == Qt::Key_Return) choose(currentIndex());
}

void TreePanel::choose(const QModelIndex& index) {
    // A copy, because choosing replaces the rows.
    if (const auto action = model_->rowAt(index).choose) action();
}

}  // namespace fxlens
