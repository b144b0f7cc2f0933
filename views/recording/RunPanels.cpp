#include "views/recording/RunPanels.h"

#include <QHeaderView>
#include <QKeyEvent>

#include <algorithm>
#include <span>

#include "core/base/Strings.h"
#include "core/recording/GraphTitles.h"
#include "views/common/Text.h"

namespace fxlens {
namespace {

constexpr std::size_t kMostGroups = 100, kMostPlaces = 5;

std::vector<TreeRow> saying(const QString& text) { return {{.cells = {text}, .faint = true}}; }

}  // namespace

RunPanel::RunPanel(const QStringList& headers, LiveDocument& document)
    : TreePanel(headers),
      document_(document),
      jobs_([this](const QString& message) { setRows(saying(message)); }) {
    header()->setSectionResizeMode(QHeaderView::ResizeToContents);
    header()->setStretchLastSection(true);
    connect(model(), &QAbstractItemModel::modelReset, this, [this] {
        for (int row = 0; row < model()->rowCount(); ++row) setFirstColumnSpanned(row, {}, true);
    });
    document.watch(this, {Document::Event::State}, [this] { refresh(); });
}

void RunPanel::showEvent(QShowEvent* event) {
    TreePanel::showEvent(event);
    refresh();
}

void RunPanel::refresh() {
    if (!isVisible()) return;
    RecordedGraphs now;
    if (!document_.isEmpty()) now = recordedGraphsOf(document_.shownFile().entries);
    if (now == graphs_) return;
    graphs_ = now;
    jobs_.discard();
    if (std::ranges::all_of(now, std::logical_not()))
        return setRows(saying("This is for a recorded run."));
    setRows(saying("Reading the run…"));
    jobs_.start([this, graphs = std::move(now), find = search()](const Job& job) {
        job.post([this, graphs, rows = find(graphs, job)] {
            if (!document_.isEmpty() && graphs == recordedGraphsOf(document_.shownFile().entries))
                setRows(rows());
            else
                graphs_.reset();
        });
    });
}

QString RunPanel::nameOfGraph(std::size_t graph) const {
    const GraphEntry& entry = document_.shownFile().entries[graph];
    const GroupPath way = wayTo(entry);
    return toQt((way.empty() ? "" : labelOfGroup(entry, way.back()) + " › ") + labelOf(entry));
}

bool RunPanel::showGraph(std::size_t graph) {
    if (document_.isEmpty() || graphs_ != recordedGraphsOf(document_.shownFile().entries))
        return false;
    if (const auto open = document_.shownFile().graphs[graph]; open != document_.shownGraph())
        document_.show(open);
    return true;
}

RunMissesPanel::RunMissesPanel(LiveDocument& document) : RunPanel({"Where", "Why not"}, document) {
    connect(this, &QTreeView::doubleClicked, this, &RunMissesPanel::openAttempt);
    setExpandsOnDoubleClick(false);
}

RunPanel::Search RunMissesPanel::search() {
    return [this](const RecordedGraphs& graphs, const Progress& progress) -> Rows {
        std::vector<MissGroup> groups = groupsOf(missesOf(graphs));
        const std::size_t more = groups.size() - std::min(groups.size(), kMostGroups);
        groups.resize(groups.size() - more);
        explainMisses(graphs, groups, progress);
        return [this, graphs, more, found = std::move(groups)] {
            chosen_.reset();
            std::vector<TreeRow> rows;
            for (const MissGroup& group : found) rows.push_back(rowOf(graphs, group));
            if (more > 0)
                rows.push_back(saying(QString("%1 more kinds are not listed.").arg(more))[0]);
            return rows.empty() ? saying("No rule came close to firing.") : rows;
        };
    };
}

TreeRow RunMissesPanel::rowOf(const RecordedGraphs& graphs, const MissGroup& group) {
    const RunMiss& first = group.misses[0];
    const RecordedMiss& miss = *first.miss;
    TreeRow row{
        .cells = {QString("%1%2  ·  %3 of %4 calls fit  ×%5")
                      .arg(miss.rule->builtin ? "PyTorch's " : "", toQt(miss.rule->name.text()),
                           QString::number(miss.fitted), QString::number(miss.total),
                           QString::number(group.misses.size()))},
        .tip = toQt(miss.rule->source + "\n" + group.extentText()).trimmed(),
        .choose = choosing(first),
        .faint = miss.rule->builtin || miss.isMoot || !miss.isNear()};
    const std::vector<const RunMiss*> places = group.places();
    for (const RunMiss* place : std::span(places).first(std::min(places.size(), kMostPlaces))) {
        const QString why = toQt(place->miss->message);
        row.children.push_back(
            {.cells = {nameOfGraph(place->graph) + " › " + toQt(place->miss->anchorName), why},
             .tip = why + "\nDouble-click to step through the attempt.",
             .choose = choosing(*place)});
        for (const std::string& sentence :
             place == &first ? explanationOf(graphs, first) : std::vector<std::string>())
            row.children.push_back(
                {.cells = {"", toQt(sentence)}, .tip = toQt(sentence), .choose = row.choose});
    }
    if (places.size() > kMostPlaces)
        row.children.push_back(saying(QString("and %1 more").arg(places.size() - kMostPlaces))[0]);
    return row;
}

std::function<void()> RunMissesPanel::choosing(const RunMiss& found) {
    return [this, graph = found.graph, miss = found.miss] {
        chosen_.reset();
        if (!showGraph(graph)) return;
        if (const auto rule = showMiss(document(), *miss)) chosen_ = {*rule, miss->anchor};
    };
}

void RunMissesPanel::keyPressEvent(QKeyEvent* event) {
    RunPanel::keyPressEvent(event);
    if (event->key() == Qt::Key_Return) openAttempt();
}

void RunMissesPanel::openAttempt() {
    if (chosen_) emit attemptRequested(chosen_->first, chosen_->second);
}

FiringsPanel::FiringsPanel(LiveDocument& document) : RunPanel({"Where", "Captures"}, document) {}

RunPanel::Search FiringsPanel::search() {
    return [this](const RecordedGraphs& graphs, const Progress& progress) -> Rows {
        return [this, rules = firingsOf(graphs, progress)] {
            std::vector<TreeRow> rows;
            rows.reserve(rules.size());
            for (const RuleFirings& rule : rules) rows.push_back(rowOf(rule));
            return rows.empty() ? saying("No rule changed a graph.") : rows;
        };
    };
}

TreeRow FiringsPanel::rowOf(const RuleFirings& rule) {
    TreeRow row{.cells = {QString("%1%2  ×%3")
                              .arg(rule.builtin ? "PyTorch's " : "", toQt(rule.rule.text()),
                                   QString::number(rule.firings.size()))},
                .faint = rule.builtin};
    const auto withNode = [](const FiringCapture& capture) {
        return capture.text() + (capture.node.empty() ? "" : "  (" + capture.node + ")");
    };
    for (const RunFiring& firing : rule.firings) {
        std::string text = firing.oddText();
        if (!text.empty()) text += ".    ";
        text += joined(firing.captures, "    ", &FiringCapture::text);
        row.children.push_back(
            {.cells = {nameOfGraph(firing.graph) + " › " + toQt(firing.anchor), toQt(text)},
             .tip = toQt(joined(firing.captures, "\n", withNode)),
             .choose =
                 [this, graph = firing.graph, step = firing.step] {
                     if (!showGraph(graph)) return;
                     document().goTo(step);
                     emit stepChosen();
                 },
             .current = !firing.oddText().empty()});
    }
    return row;
}

}  // namespace fxlens
