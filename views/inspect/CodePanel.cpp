#include "views/inspect/CodePanel.h"

#include <QHeaderView>
#include <QScopedValueRollback>
#include <QScrollBar>
#include <algorithm>
#include <array>
#include <utility>

#include "core/base/Strings.h"
#include "core/ir/print/Annotation.h"
#include "core/ir/print/ReadablePrinter.h"
#include "core/ir/print/SourceLine.h"
#include "core/ops/meta/Queries.h"
#include "views/common/Text.h"
#include "views/common/Theme.h"

namespace fxlens {

/// Prints a row only when it is looked at.
class CodeModel : public QAbstractTableModel {
public:
    CodeModel(const Document& document, QWidget* view)
        : QAbstractTableModel(view), document_(document), view_(view) {}

    void reload() {
        beginResetModel();
        nodes_ = document_.isEmpty() ? std::vector<NodeId>()
                                     : document_.graph().nodes(document_.subgraph());
        endResetModel();
    }

    NodeId nodeAt(const QModelIndex& index) const {
        return index.isValid() ? nodes_[static_cast<std::size_t>(index.row())] : NodeId::None;
    }

    QModelIndex indexOf(NodeId node) const {
        return index(static_cast<int>(std::ranges::find(nodes_, node) - nodes_.begin()), 0);
    }

    int rowCount(const QModelIndex& parent) const override {
        return parent.isValid() ? 0 : static_cast<int>(nodes_.size());
    }

    int columnCount(const QModelIndex& parent) const override {
        return parent.isValid() ? 0 : static_cast<int>(kHeaders.size());
    }

    QVariant headerData(int section, Qt::Orientation orientation, int role) const override {
        if (orientation != Qt::Horizontal || role != Qt::DisplayRole) return {};
        return kHeaders.at(static_cast<std::size_t>(section));
    }

    QVariant data(const QModelIndex& index, int role) const override {
        const NodeId id = nodeAt(index);
        if (document_.isEmpty() || !document_.graph().contains(id)) return {};
        if (role == Qt::DisplayRole) return cell(id, index.column());
        if (role == Qt::ToolTipRole) return plainTip(cell(id, index.column()));
        const Theme theme = Theme::of(view_->palette());
        if (role == Qt::ForegroundRole && index.column() > 0) return theme.faint;
        const Step* pending = document_.pending();
        if (role == Qt::BackgroundRole && pending && std::ranges::count(pending->cause.matched, id))
            return theme.wash(theme.pending);
        return {};
    }

private:
    static constexpr std::array<const char*, 3> kHeaders{"Statement", "Value", "Source"};

    std::string valueText(NodeId id) const {
        const Value value = shownValue(document_.graph(), document_.shown().metadata(), id);
        return value.list() ? summaryOf(value) : annotationOf(value);
    }

    QString cell(NodeId id, int column) const {
        const Node& node = document_.graph()[id];
        if (column == 0)
            return toQt(abbreviated(printStatement(document_.graph(), id, false), 600))
                .remove("torch.ops.");
        if (column == 1) return toQt(valueText(id)).remove('"');
        if (!node.origin.input.empty()) return toQt(node.origin.input.text());
        const auto source = ownFrameOf(node.origin);
        return source ? toQt(source->code) : QString();
    }

    const Document& document_;
    const QWidget* view_;
    std::vector<NodeId> nodes_;
};

CodePanel::CodePanel(LiveDocument& document)
    : document_(document), model_(new CodeModel(document, this)) {
    setModel(model_);
    setFont(monospaceFont(12));
    setFrameShape(QFrame::NoFrame);
    setShowGrid(false);
    setWordWrap(false);
    setTabKeyNavigation(false);
    setSelectionBehavior(SelectRows);
    setSelectionMode(SingleSelection);
    verticalHeader()->hide();
    verticalHeader()->setMinimumSectionSize(1);
    verticalHeader()->setDefaultSectionSize(fontMetrics().height() + 4);
    horizontalHeader()->setDefaultAlignment(Qt::AlignLeft);
    horizontalHeader()->setHighlightSections(false);
    horizontalHeader()->setStretchLastSection(true);

    document.watch(this, {Document::Event::Subgraph, Document::Event::State}, [this] {
        const int scrolled = verticalScrollBar()->value();
        model_->reload();
        followSelection();
        verticalScrollBar()->setValue(scrolled);
    });
    // A model's hundreds of parameters say little, so the list opens at its first operation.
    document.watch(this, {Document::Event::Subgraph}, [this] {
        if (document_.isEmpty()) return;
        const Graph& graph = document_.graph();
        NodeId node = graph.first(document_.subgraph());
        while (node != NodeId::None && graph[node].call.op == Op::Placeholder)
            node = graph.next(node);
        QMetaObject::invokeMethod(
            this,
            [this, node] {
                if (document_.focus() == NodeId::None)
                    scrollTo(model_->indexOf(node), PositionAtTop);
            },
            Qt::QueuedConnection);
    });
    document.watch(this, {Document::Event::Selection}, [this] { followSelection(); });
    document.watch(this, {Document::Event::Focus}, [this] {
        if (document_.isEmpty() || hasFocus()) return;
        // A removed node remembers the one that came after it.
        const Graph& graph = document_.graph();
        NodeId node = document_.focus();
        for (std::size_t hops = graph.idLimit();
             hops > 0 && node != NodeId::None && !graph.contains(node); --hops)
            node = graph.next(node);
        scrollTo(model_->indexOf(node), PositionAtCenter);
    });
}

void CodePanel::resizeEvent(QResizeEvent* event) {
    QTableView::resizeEvent(event);
    if (std::exchange(fittedWidth_, width()) == width()) return;
    setColumnWidth(0, viewport()->width() * 42 / 100);
    setColumnWidth(1, viewport()->width() * 25 / 100);
}

void CodePanel::currentChanged(const QModelIndex& current, const QModelIndex& previous) {
    QTableView::currentChanged(current, previous);
    if (!following_) document_.reveal(model_->nodeAt(current));
}

void CodePanel::followSelection() {
    if (model_->nodeAt(currentIndex()) == document_.selection()) return;
    const QScopedValueRollback guard(following_, true);
    selectionModel()->setCurrentIndex(
        model_->indexOf(document_.selection()),
        QItemSelectionModel::ClearAndSelect | QItemSelectionModel::Rows);
}

}  // namespace fxlens
