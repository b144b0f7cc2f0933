#include "views/run/KernelsPanel.h"

#include <QHeaderView>
#include <QPlainTextEdit>
#include <QSignalBlocker>
#include <QTextBrowser>
#include <QTreeWidget>
#include <algorithm>
#include <utility>

#include "core/base/Strings.h"
#include "core/document/inspect/Kernels.h"
#include "core/recording/Recording.h"
#include "views/common/Text.h"
#include "views/common/Theme.h"

namespace fxlens {
namespace {

enum Column : std::uint8_t { Number, Title, Nodes, Time };

constexpr std::size_t kMaxLinks = 200, kMaxGraphLinks = 12, kMaxSourceBytes = 1 << 20;

/// Sorts by the number in Qt::UserRole, where a cell has one.
class KernelItem : public QTreeWidgetItem {
public:
    bool operator<(const QTreeWidgetItem& other) const override {
        const int column = treeWidget()->sortColumn();
        if (column == Title) return QTreeWidgetItem::operator<(other);
        return data(column, Qt::UserRole).toDouble() < other.data(column, Qt::UserRole).toDouble();
    }
};

std::size_t kernelOf(const QTreeWidgetItem& item) {
    return item.data(Number, Qt::UserRole).toULongLong();
}

QTreeWidgetItem* itemFor(const Graph& graph, const RunFindings& run, std::size_t at, double total,
                         const Theme& theme) {
    const RecordedKernel& kernel = run.kernels[at];
    auto* item = new KernelItem;
    const auto set = [&](Column column, const QString& text, double order) {
        item->setText(column, text);
        item->setData(column, Qt::UserRole, order);
        item->setTextAlignment(column, Qt::AlignRight | Qt::AlignVCenter);
    };
    const QString name = toQt(abbreviated(kernel.name.text(), 300));
    const bool isWrong = isToBlame(run, at);
    item->setText(Title, (isWrong ? "wrong: " : "") + name);
    item->setToolTip(Title, plainTip(name));
    if (isWrong) item->setForeground(Title, theme.removed);
    set(Number, QString::number(at + 1), static_cast<double>(at));
    // Calls of a library have one name, and their nodes tell them apart.
    const std::size_t count = kernel.nodes.size();
    set(Nodes,
        count == 1   ? toQt(abbreviated(graph[kernel.nodes[0]].name, 12))
        : count == 0 ? ""
                     : QString::number(count),
        static_cast<double>(count));
    if (const auto time = kernel.microseconds)
        set(Time,
            toQt(timeText(kernel)) +
                QString("  %1%").arg(total > 0 ? 100 * *time / total : 0, 2, 'f', 0),
            *time);
    return item;
}

QString link(const char* scheme, std::size_t number, std::string_view text) {
    return QString("<a href='%1:%2'>%3</a>")
        .arg(scheme, QString::number(number), escaped(abbreviated(text, 100)));
}

}  // namespace

KernelsPanel::KernelsPanel(LiveDocument& document)
    : document_(document),
      list_(new QTreeWidget),
      about_(new QTextBrowser),
      source_(new QPlainTextEdit) {
    list_->setAccessibleName("Kernels");
    list_->setHeaderLabels({"#", "Kernel", "Nodes", "Time"});
    list_->setRootIsDecorated(false);
    list_->setUniformRowHeights(true);
    list_->setFrameShape(QFrame::NoFrame);
    list_->setTextElideMode(Qt::ElideMiddle);
    list_->header()->setStretchLastSection(false);
    list_->header()->setSectionResizeMode(QHeaderView::ResizeToContents);
    list_->header()->setSectionResizeMode(Title, QHeaderView::Stretch);
    list_->header()->setResizeContentsPrecision(0);  // only the rows in view
    list_->setSortingEnabled(true);
    list_->sortByColumn(Number, Qt::AscendingOrder);
    about_->setAccessibleName("Nodes of the kernel");
    about_->setOpenLinks(false);
    about_->setFrameShape(QFrame::NoFrame);
    source_->setAccessibleName("Source of the kernel");
    source_->setReadOnly(true);
    source_->setTextInteractionFlags(Qt::TextSelectableByMouse | Qt::TextSelectableByKeyboard);
    source_->setLineWrapMode(QPlainTextEdit::NoWrap);
    source_->setFrameShape(QFrame::NoFrame);
    source_->setFont(monospaceFont(12));
    addWidget(list_);
    addWidget(source_);
    addWidget(about_);
    setChildrenCollapsible(false);
    setSizes({4300, 4000, 1700});

    const auto pick = [this](const QTreeWidgetItem* item) {
        if (!item) return;
        choose(kernelOf(*item));
        goToChosen();
    };
    connect(list_, &QTreeWidget::itemSelectionChanged, this,
            [this, pick] { pick(list_->selectedItems().value(0)); });
    connect(list_, &QTreeWidget::itemActivated, this, pick);
    connect(about_, &QTextBrowser::anchorClicked, this, &KernelsPanel::follow);
    document.watch(this, {}, [this] {
        isStale_ = true;
        chosen_.reset();
        if (isVisible()) reload();
    });
    // A reload may bring the kernels of the graph that is shown.
    document.watch(this, {Document::Event::State}, [this] {
        if (!run() || list_->topLevelItemCount() > 0) return;
        isStale_ = true;
        if (isVisible()) reload();
    });
    document.watch(this, {Document::Event::Selection}, [this] { followSelection(); });
}

const RunFindings* KernelsPanel::run() const {
    const RunFindings* found = document_.isEmpty() ? nullptr : document_.shown().run.get();
    return found && !found->kernels.empty() ? found : nullptr;
}

void KernelsPanel::showEvent(QShowEvent* event) {
    QSplitter::showEvent(event);
    if (isStale_) reload();
    choose(chosen_);
    followSelection();
}

void KernelsPanel::hideEvent(QHideEvent* event) {
    QSplitter::hideEvent(event);
    emit nodesChanged({});
}

void KernelsPanel::reload() {
    isStale_ = false;
    const QSignalBlocker quiet(list_);
    list_->clear();
    list_->setVisible(run() != nullptr);
    source_->setVisible(run() != nullptr);
    if (run()) {
        const double total = totalMicroseconds(*run());
        const Theme theme = Theme::of(palette());
        QList<QTreeWidgetItem*> items;
        for (std::size_t at = 0; at < run()->kernels.size(); ++at)
            items << itemFor(document_.graph(), *run(), at, total, theme);
        list_->addTopLevelItems(items);
        list_->setColumnHidden(Time, run()->timedOn.empty());
    }
    choose(std::nullopt);
}

void KernelsPanel::followSelection() {
    if (isStale_ || !isVisible() || !run()) return;
    const std::vector<std::size_t> kernels = run()->kernelsOf(document_.selection());
    if (!kernels.empty() && std::ranges::count(kernels, chosen_) == 0) choose(kernels.front());
}

void KernelsPanel::chooseCulprit() {
    if (isStale_) reload();
    for (std::size_t at = 0; run() && at < run()->kernels.size(); ++at)
        if (isToBlame(*run(), at)) return choose(at);
}

void KernelsPanel::choose(std::optional<std::size_t> kernel) {
    chosen_ = kernel;
    const QSignalBlocker quiet(list_);
    for (int row = 0; kernel && row < list_->topLevelItemCount(); ++row)
        if (kernelOf(*list_->topLevelItem(row)) == *kernel)
            list_->setCurrentItem(list_->topLevelItem(row));
    const RecordedKernel* found = kernel && run() ? &run()->kernels[*kernel] : nullptr;
    source_->setPlaceholderText(found ? "A library call has no generated source."
                                      : "Choose a kernel, or select a node.");
    source_->setPlainText(found ? toQt(abbreviated(found->source.text(), kMaxSourceBytes)) : "");
    about_->setHtml(run() ? nodesHtml() : elsewhereHtml());
    emit nodesChanged(found && isVisible() ? found->nodes : std::vector<NodeId>());
}

/// Kernels are made from the run's last state, so an earlier one may lack their nodes.
void KernelsPanel::goToChosen() {
    if (!chosen_) return;
    const std::vector<NodeId>& nodes = run()->kernels[*chosen_].nodes;
    const auto& recorded = document_.stepper().recorded();
    if (recorded && recorded->isOfRun(document_.history().current()) &&
        fxlens::indexOf(document_.history().current()) != recorded->steps)
        document_.goTo(static_cast<StepId>(recorded->steps));
    if (nodes.empty()) return;
    const bool isInside = std::ranges::count(nodes, document_.selection()) > 0;
    document_.reveal(isInside ? document_.selection() : nodes.back());
}

void KernelsPanel::follow(const QUrl& link) {
    const std::size_t number = link.path().toULongLong();
    if (link.scheme() == "node") {
        goToChosen();
        return document_.reveal(static_cast<NodeId>(number));
    }
    const std::shared_ptr<OpenGraph> graph = document_.shownFile().graphs.at(number);
    const auto& recorded = graph->stepper().recorded();
    document_.showAt(graph, recorded ? recorded->outcomeAt(graph->history().current())
                                     : graph->history().current());
}

QString KernelsPanel::nodesHtml() const {
    const RunFindings& findings = *run();
    QString html;
    if (chosen_) {
        const std::vector<NodeId>& nodes = findings.kernels[*chosen_].nodes;
        QStringList links;
        for (std::size_t at = 0; at < std::min(nodes.size(), kMaxLinks); ++at)
            links << link("node", fxlens::indexOf(nodes[at]), document_.graph()[nodes[at]].name);
        if (nodes.size() > kMaxLinks) links << "…";
        html = nodes.empty() ? "<p>The file does not say which nodes it computes.</p>"
                             : "<p><b>Computes</b> " + links.join(", ") + "</p>";
    }
    html += "<p>" + toQt(counted(findings.kernels.size(), "call"));
    if (findings.timedOn.empty()) return html + ", not timed. Record with timing on for that.</p>";
    return html + QString(", %1 µs in all on %2.</p>")
                      .arg(QString::number(totalMicroseconds(findings), 'f', 1),
                           escaped(abbreviated(findings.timedOn, 100)));
}

QString KernelsPanel::elsewhereHtml() const {
    if (document_.isEmpty()) return {};
    const OpenFile& file = document_.shownFile();
    QStringList links;
    for (const bool isNear : {true, false})
        for (std::size_t at = 0; at < file.graphs.size(); ++at) {
            const GraphEntry& entry = file.entries[at];
            const auto& open = file.graphs[at];
            if (!open || !open->run || open->run->kernels.empty() ||
                isNear != (entry.group == document_.shownEntry().group) ||
                std::cmp_equal(links.size(), kMaxGraphLinks))
                continue;
            const std::size_t steps = entry.group.size();
            // A debug folder's graphs all have one name, and their folders tell them apart.
            const std::size_t back = steps > 1 && entry.group.back().ends_with(".py") ? 2 : 1;
            links << link(
                "graph", at,
                isNear || steps == 0 ? entry.name : entry.group[steps - back] + " › " + entry.name);
        }
    if (!links.isEmpty())
        return "<p>No kernels are known for this graph. These have some: " + links.join(", ") +
               ".</p>";
    return "<p>No kernels are known for this graph. They come with a recording, a TORCH_TRACE log, "
           "a debug folder or an output_code.py, and belong to the graph after the post-grad "
           "passes.</p>";
}

}  // namespace fxlens
