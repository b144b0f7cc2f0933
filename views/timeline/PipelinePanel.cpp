#include "views/timeline/PipelinePanel.h"

#include <QAction>
#include <QBoxLayout>
#include <QCheckBox>
#include <QDropEvent>
#include <QHeaderView>
#include <QLabel>
#include <QLineEdit>
#include <QScopedValueRollback>
#include <QStandardItemModel>
#include <QToolButton>
#include <QTreeView>

#include <algorithm>

#include "core/rewrite/passes/Passes.h"
#include "views/common/Text.h"
#include "views/rules/RuleController.h"

namespace fxlens {
namespace {

/// Reports a dragged row, and leaves the moving to its owner.
class PassList : public QTreeView {
public:
    PassList(QAbstractItemModel* rows, std::function<void(int to)> dropped)
        : dropped_(std::move(dropped)) {
        setAccessibleName("Passes");
        setModel(rows);
        setUniformRowHeights(true);
        setDragDropMode(InternalMove);
        header()->setSectionResizeMode(0, QHeaderView::ResizeToContents);
        header()->setSectionResizeMode(1, QHeaderView::ResizeToContents);
    }

protected:
    void dropEvent(QDropEvent* event) override {
        const QModelIndex at = indexAt(event->position().toPoint());
        const int row = at.parent().isValid() ? at.parent().row() : at.row();
        const int gap = !at.isValid() ? model()->rowCount()
                                      : row + (dropIndicatorPosition() == AboveItem ? 0 : 1);
        const int to = gap > currentIndex().row() ? gap - 1 : gap;
        event->setDropAction(Qt::IgnoreAction);
        // The drag still holds the rows.
        QMetaObject::invokeMethod(this, [this, to] { dropped_(to); }, Qt::QueuedConnection);
    }

private:
    std::function<void(int)> dropped_;
};

QStandardItemModel* emptyRows(QObject* owner) {
    auto* rows = new QStandardItemModel(owner);
    rows->setHorizontalHeaderLabels({"Pass", "Order", "What it does"});
    return rows;
}

/// Rows are reused, so that the list keeps its scroll position.
void resizeRows(QStandardItem& parent, std::size_t count) {
    const int wanted = static_cast<int>(count);
    while (parent.rowCount() < wanted)
        parent.appendRow({new QStandardItem, new QStandardItem, new QStandardItem});
    if (parent.rowCount() > wanted) parent.removeRows(wanted, parent.rowCount() - wanted);
}

QStandardItem& describe(QStandardItem& parent, int row, const QStringList& cells, bool on) {
    const Qt::ItemFlags flags =
        Qt::ItemIsEnabled | Qt::ItemIsSelectable |
        (parent.index().isValid() ? Qt::NoItemFlags : Qt::ItemIsDragEnabled);
    for (int column = 0; column < cells.size(); ++column) {
        QStandardItem& cell = *parent.child(row, column);
        cell.setText(cells[column]);
        cell.setToolTip(plainTip(cells.back()));
        cell.setFlags(column == 0 ? flags | Qt::ItemIsUserCheckable : flags);
    }
    parent.child(row)->setCheckState(on ? Qt::Checked : Qt::Unchecked);
    return *parent.child(row);
}

}  // namespace

PipelinePanel::PipelinePanel(LiveDocument& document, RuleController& controller)
    : document_(document),
      controller_(controller),
      rows_(emptyRows(this)),
      list_(new PassList(rows_, [this](int to) { movePass(currentPass(), to); })),
      repeat_(new QCheckBox("Repeat until nothing changes")),
      text_(new QLineEdit),
      problem_(new QLabel) {
    auto* row = new QHBoxLayout;
    const auto addMover = [&](const QString& text, Qt::ArrowType arrow, Qt::Key key, int by) {
        auto* action = new QAction(text, this);
        action->setShortcut(Qt::ALT | key);
        action->setShortcutContext(Qt::WidgetWithChildrenShortcut);
        action->setToolTip(text + " (" + action->shortcut().toString() + "), or drag it");
        connect(action, &QAction::triggered, this,
                [this, by] { movePass(currentPass(), currentPass() + by); });
        addAction(action);
        auto* button = new QToolButton;
        button->setDefaultAction(action);
        button->setArrowType(arrow);
        row->addWidget(button);
    };
    addMover("Run the pass earlier", Qt::UpArrow, Qt::Key_Up, -1);
    addMover("Run the pass later", Qt::DownArrow, Qt::Key_Down, 1);
    row->addWidget(repeat_);
    row->addSpacing(12);
    row->addWidget(new QLabel("--pass"));
    row->addWidget(text_, 1);
    text_->setAccessibleName("Pipeline as text");
    text_->setPlaceholderText("No pass is on");
    text_->setToolTip("The built-in passes as fxlens apply takes them. Return uses what you type.");
    problem_->setTextFormat(Qt::PlainText);
    problem_->setWordWrap(true);
    problem_->hide();

    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins(4, 4, 4, 0);
    layout->addLayout(row);
    layout->addWidget(problem_);
    layout->addWidget(list_, 1);
    setFocusProxy(list_);

    connect(rows_, &QStandardItemModel::itemChanged, this, &PipelinePanel::toggle);
    // Space ticks the current cell, so that must be the first of its row.
    connect(list_->selectionModel(), &QItemSelectionModel::currentChanged, this,
            [this](const QModelIndex& at) {
                if (at.column() > 0) list_->setCurrentIndex(at.siblingAtColumn(0));
            });
    connect(repeat_, &QCheckBox::clicked, this, [this](bool on) {
        plan_.repeats = on;
        use();
    });
    connect(text_, &QLineEdit::returnPressed, this, &PipelinePanel::readText);
    document.watch(this, {Document::Event::State}, [this] { follow(); });
    fill();
    follow();
}

void PipelinePanel::follow() {
    setEnabled(!document_.isEmpty());
    if (document_.isEmpty() || busy_) return;
    const Pipeline* chosen = document_.stepper().source().chosenPasses();
    const Pipeline running = chosen ? *chosen : Pipeline();
    if (running == planned_) return;
    planned_ = running;
    plan_ = PipelinePlan(running);
    fill();
}

void PipelinePanel::fill() {
    const QScopedValueRollback filling(busy_, true);
    QStandardItem& root = *rows_->invisibleRootItem();
    resizeRows(root, plan_.entries.size());
    int row = 0, order = 0;
    for (const auto& [pass, on, isRules] : plan_.entries) {
        QStandardItem& item = describe(
            root, row++,
            {toQt(pass.name.text()), on ? QString::number(++order) : "off", toQt(pass.summary)},
            on);
        resizeRows(item, pass.options.size());
        int child = 0;
        for (const PassOption& option : pass.options)
            describe(item, child++, {toQt(option.name.text()), {}, toQt(option.summary)},
                     option.on);
        list_->setExpanded(item.index(), on);
    }
    repeat_->setChecked(plan_.repeats);
    text_->setText(toQt(pipelineText(plan_.builtInPasses())));
    text_->setCursorPosition(0);
    problem_->hide();
}

void PipelinePanel::toggle(const QStandardItem* item) {
    if (busy_) return;
    const QStandardItem* pass = item->parent() ? item->parent() : item;
    auto& entry = plan_.entries.at(static_cast<std::size_t>(pass->row()));
    bool& on =
        pass == item ? entry.on : entry.pass.options.at(static_cast<std::size_t>(item->row())).on;
    on = item->checkState() == Qt::Checked;
    use();
}

int PipelinePanel::currentPass() const {
    const QModelIndex current = list_->currentIndex();
    return current.parent().isValid() ? current.parent().row() : current.row();
}

void PipelinePanel::movePass(int from, int to) {
    if (from < 0 || to < 0 || to >= rows_->rowCount() || from == to) return;
    plan_.move(static_cast<std::size_t>(from), static_cast<std::size_t>(to));
    use();
    list_->setCurrentIndex(rows_->index(to, 0));
}

void PipelinePanel::readText() {
    try {
        const std::string text = text_->text().trimmed().toStdString();
        PipelinePlan typed(text.empty() ? Pipeline() : parsePipeline(text));
        std::ranges::find(typed.entries, true, &PipelinePlan::Entry::isRules)->on =
            plan_.usesRules();
        plan_ = std::move(typed);
        use();
    } catch (const std::invalid_argument& error) {
        problem_->setText("The pipeline stays as it was: " + toQt(error.what()) + ".");
        problem_->show();
    }
}

void PipelinePanel::use() {
    const QScopedValueRollback changing(busy_, true);
    if (plan_.usesRules())
        controller_.useRulesBetween(plan_.beforeRules(), plan_.afterRules());
    else
        controller_.stopUsingRules();
    if (!plan_.usesRules() || !controller_.hasRules()) {
        document_.setPipeline(plan_.builtInPasses());
        document_.revealPending();
    }
    planned_ = document_.stepper().pipeline();
    fill();
}

}  // namespace fxlens
