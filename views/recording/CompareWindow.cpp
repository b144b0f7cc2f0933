#include "views/recording/CompareWindow.h"

#include <QCheckBox>
#include <QComboBox>
#include <QHeaderView>
#include <QLabel>
#include <QPushButton>
#include <QSplitter>
#include <QTableView>
#include <QTreeWidget>
#include <QVBoxLayout>

#include <algorithm>

#include "core/document/inspect/Lineage.h"
#include "views/common/Text.h"
#include "views/common/Theme.h"
#include "views/recording/DiffModel.h"

namespace fxlens {
namespace {

QTreeWidget* listWith(const QStringList& headers) {
    auto* list = new QTreeWidget;
    list->setObjectName(headers[0]);
    list->setHeaderLabels(headers);
    list->setRootIsDecorated(false);
    list->setUniformRowHeights(true);
    list->setTextElideMode(Qt::ElideMiddle);
    list->header()->setStretchLastSection(false);
    list->header()->setSectionResizeMode(QHeaderView::ResizeToContents);
    list->header()->setSectionResizeMode(0, QHeaderView::Stretch);
    return list;
}

void addItem(QTreeWidget& list, const QStringList& cells, bool differs, const QString& tip) {
    auto* item = new QTreeWidgetItem(cells);
    QFont font = list.font();
    font.setBold(differs);
    for (int column = 0; column < cells.size(); ++column) {
        item->setFont(column, font);
        item->setToolTip(column, plainTip(tip));
    }
    list.addTopLevelItem(item);
}

QString firingsText(const Firings& firings) {
    return firings.all == firings.effective
               ? QString::number(firings.all)
               : QString("%1 of %2").arg(firings.effective).arg(firings.all);
}

std::vector<std::uint64_t> idsOf(const Document& document) {
    std::vector<std::uint64_t> ids;
    std::ranges::transform(document.files(), std::back_inserter(ids), &OpenFile::id);
    return ids;
}

}  // namespace

CompareWindow::CompareWindow(LiveDocument& document, QWidget* parent)
    : QDialog(parent),
      document_(document),
      sides_{new QComboBox, new QComboBox},
      status_(new QLabel),
      all_(new QCheckBox("Show e&qual nodes")),
      graphs_(listWith({"Graph", "Difference"})),
      rules_(listWith({"Rule", "Left", "Right"})),
      code_(new QTableView),
      model_(new DiffModel(code_)),
      jobs_([this](const QString& message) { status_->setText("Not compared: " + message); }) {
    setWindowTitle("Compare");
    resize(1380, 760);
    status_->setTextFormat(Qt::PlainText);
    status_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
    code_->setModel(model_);
    code_->setFont(monospaceFont());
    code_->setShowGrid(false);
    code_->setWordWrap(false);
    code_->setSelectionBehavior(QAbstractItemView::SelectRows);
    code_->setSelectionMode(QAbstractItemView::SingleSelection);
    code_->verticalHeader()->hide();
    code_->verticalHeader()->setMinimumSectionSize(1);
    code_->verticalHeader()->setDefaultSectionSize(code_->fontMetrics().height() + 4);
    code_->horizontalHeader()->hide();
    code_->horizontalHeader()->setSectionResizeMode(QHeaderView::Stretch);
    code_->horizontalHeader()->setSectionResizeMode(DiffModel::Sign, QHeaderView::Fixed);
    code_->setColumnWidth(DiffModel::Sign, code_->fontMetrics().horizontalAdvance("~ arguments "));

    auto* top = new QHBoxLayout;
    for (QComboBox* side : sides_) {
        side->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
        top->addWidget(side, 1);
        connect(side, &QComboBox::activated, this, &CompareWindow::compare);
    }
    auto* bottom = new QHBoxLayout;
    bottom->addWidget(status_, 1);
    bottom->addWidget(all_);
    const auto addButton = [&](const QString& text, auto act) {
        auto* button = new QPushButton(text);
        button->setAutoDefault(false);
        bottom->addWidget(button);
        connect(button, &QPushButton::clicked, this, act);
    };
    addButton("&Previous", [this] { goToDifference(false); });
    addButton("&Next", [this] { goToDifference(true); });
    addButton("&Open…", [this] { emit openRequested(); });
    auto* listing = new QWidget;
    auto* column = new QVBoxLayout(listing);
    column->setContentsMargins({});
    column->addLayout(top);
    column->addWidget(code_, 1);
    auto* lists = new QSplitter(Qt::Vertical);
    lists->addWidget(graphs_);
    lists->addWidget(rules_);
    auto* halves = new QSplitter;
    halves->addWidget(lists);
    halves->addWidget(listing);
    halves->setSizes({340, 1040});
    auto* layout = new QVBoxLayout(this);
    layout->addWidget(halves, 1);
    layout->addLayout(bottom);

    connect(graphs_, &QTreeWidget::currentItemChanged, this, &CompareWindow::showGraph);
    connect(all_, &QCheckBox::toggled, this, &CompareWindow::showGraph);
    connect(code_, &QTableView::activated, this, &CompareWindow::reveal);
    connect(this, &QDialog::finished, &jobs_, &BackgroundJobs::discard);
    document.watch(this, {Document::Event::State}, [this] {
        if (isVisible() && files_ != idsOf(document_)) offerChoices();
    });
}

void CompareWindow::present() {
    offerChoices();
    show();
    raise();
    activateWindow();
}

void CompareWindow::offerChoices() {
    files_ = idsOf(document_);
    choices_ = compareChoicesOf(document_);
    const auto likeliest = likeliestPair(document_, choices_);
    for (const std::size_t side : {0U, 1U}) {
        sides_.at(side)->clear();
        for (const CompareChoice& choice : choices_) sides_.at(side)->addItem(toQt(choice.title));
        sides_.at(side)->setCurrentIndex(static_cast<int>(likeliest.at(side)));
    }
    compare();
}

void CompareWindow::compare() {
    jobs_.discard();
    showDiff(nullptr);
    if (choices_.empty()) return status_->setText("Open the files to compare.");
    std::array<Comparand, 2> both;
    for (const std::size_t side : {0U, 1U})
        both.at(side) = comparandOf(
            document_, choices_.at(static_cast<std::size_t>(sides_.at(side)->currentIndex())),
            places_.at(side));
    status_->setText("Comparing…");
    jobs_.start([this, both](const Job& job) {
        const Progress progress = job.reporting([this](double done) {
            status_->setText(QString("Comparing… %1%").arg(100 * done, 0, 'f', 0));
        });
        job.post([this, diff = std::make_shared<const FileDiff>(diffFiles(
                            both[0], both[1], DiffLines::All, progress))] { showDiff(diff); });
    });
}

void CompareWindow::showDiff(std::shared_ptr<const FileDiff> diff) {
    diff_.reset();
    graphs_->clear();
    rules_->clear();
    model_->show(nullptr, false);
    diff_ = std::move(diff);
    if (!diff_) return;
    for (const FileDiff::OfGraph& graph : diff_->graphs)
        addItem(*graphs_,
                {toQt(graph.title),
                 graph.differs() && graph.left && graph.right
                     ? QString("+%1 −%2 ~%3").arg(graph.added).arg(graph.removed).arg(graph.changed)
                     : toQt(graph.summary())},
                graph.differs(), toQt(graph.title + ": " + graph.summary()));
    for (const auto& [name, left, right] : diff_->rules)
        addItem(*rules_, {toQt(name), firingsText(left), firingsText(right)}, left != right,
                toQt(name) + "\n“2 of 5” means that 2 of its 5 firings changed the graph.");
    rules_->setVisible(!diff_->rules.empty());
    status_->setText(diff_->differs()
                         ? "They differ. Double-click a node to see it in its graph."
                         : "They have the same structure. Names, and the order of independent "
                           "nodes, do not count.");
    const auto first = std::ranges::find_if(diff_->graphs, &FileDiff::OfGraph::differs);
    graphs_->setCurrentItem(graphs_->topLevelItem(
        first == diff_->graphs.end() ? 0 : static_cast<int>(first - diff_->graphs.begin())));
}

void CompareWindow::showGraph() {
    const int row = graphs_->currentIndex().row();
    if (!diff_ || row < 0) return;
    const FileDiff::OfGraph& graph = diff_->graphs.at(static_cast<std::size_t>(row));
    model_->show({diff_, &graph}, all_->isChecked() || !graph.differs());
    if (all_->isChecked()) goToDifference(true);
}

void CompareWindow::goToDifference(bool forwards) {
    const int row = model_->nextDifference(code_->currentIndex().row(), forwards);
    if (row < 0) return;
    code_->setCurrentIndex(model_->index(row, 0));
    code_->scrollTo(code_->currentIndex(), QAbstractItemView::PositionAtCenter);
}

void CompareWindow::reveal(const QModelIndex& index) {
    const FileDiff::Line* line = model_->lineAt(index.row());
    if (!line) return;
    const FileDiff::OfGraph& graph =
        diff_->graphs.at(static_cast<std::size_t>(graphs_->currentIndex().row()));
    const bool left = line->node.right == NodeId::None ||
                      (index.column() == DiffModel::Left && line->node.left != NodeId::None);
    const GraphPlace& place =
        places_.at(left ? 0 : 1).at((left ? graph.left : graph.right).value_or(0));
    if (auto open = place.graph.lock())
        follow(document_,
               {std::move(open), {}, place.state, left ? line->node.left : line->node.right});
    else
        status_->setText("That graph is not open in the window.");
}

}  // namespace fxlens
