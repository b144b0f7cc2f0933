#include "views/inspect/Inspector.h"

#include <QTimer>
#include <set>

#include "core/document/edit/MetadataSteps.h"
#include "core/document/inspect/Lineage.h"
#include "core/document/inspect/RunValues.h"
#include "core/document/inspect/ValueFacts.h"
#include "views/common/Text.h"
#include "views/inspect/GraphSummary.h"

namespace fxlens {
namespace {

constexpr const char* kHighlight = "highlight";
constexpr const char* kChange = "change";
constexpr const char* kShow = "show";
constexpr const char* kStep = "step";
constexpr const char* kSource = "source";

QString wideRow(const QString& html, int spaceAbove) {
    return QString("<tr><td colspan='2' style='padding-top:%1px'>%2</td></tr>")
        .arg(QString::number(spaceAbove), html);
}

/// Later addresses are darker, so that the order in memory shows at a glance.
QString gridHtml(const AddressGrid& grid, const Theme& theme) {
    std::set<std::int64_t> addresses;
    for (const auto& row : grid.rows) addresses.insert(row.begin(), row.end());
    QString html = "<span class='faint'>Where " + escaped(grid.subscript) +
                   " lies in storage</span><table cellspacing='1' cellpadding='2'>";
    for (const auto& row : grid.rows) {
        html += "<tr>";
        for (const std::int64_t address : row) {
            const auto rank =
                static_cast<float>(std::distance(addresses.begin(), addresses.find(address)));
            const QColor fill = theme.wash(
                theme.selection, 0.06F + 0.5F * rank / static_cast<float>(addresses.size()));
            html += QString(
                        "<td align='right' width='30' bgcolor='%1' class='code' "
                        "style='font-size:10px; white-space:nowrap'>%2</td>")
                        .arg(fill.name(), QString::number(address));
        }
        html += grid.moreColumns ? "<td class='faint' style='font-size:10px'>…</td></tr>" : "</tr>";
    }
    if (grid.moreRows)
        html += "<tr><td align='center' class='faint' style='font-size:10px'>⋮</td></tr>";
    return html + "</table>";
}

/// Where the node comes from, and the steps that create, change and remove it.
QString historyHtml(const Document& document, NodeId id) {
    constexpr std::size_t kMost = 40;
    const auto row = [](const QString& label, const char* scheme, std::size_t number,
                        const std::string& text, const QString& note) {
        return QString(
                   "<tr><td class='faint' style='white-space:nowrap; padding-right:8px'>%1</td>"
                   "<td><a href='%2:%3'>%4</a> <span class='faint'>%5</span></td></tr>")
            .arg(label, scheme, QString::number(number), escaped(text), note);
    };
    QString html;
    const std::vector<GraphLink> sources = sourcesOf(document, id);
    for (std::size_t at = 0; at < std::min(sources.size(), kMost); ++at)
        html += row("came from", kSource, at,
                    sources[at].graph->stepper().graph()[sources[at].node].name,
                    "in " + escaped(sources[at].name));
    const History& history = document.history();
    const std::vector<NodeEvent> events = historyOfNode(history, id);
    for (std::size_t at = 0; at < events.size(); ++at) {
        if (at == kMost && at + 1 < events.size()) {
            html += wideRow(QString("and %1 more, then").arg(events.size() - 1 - at), 0);
            at = events.size() - 1;
        }
        const auto& [step, what] = events[at];
        const Cause& cause = history.step(step).cause;
        html += row(escaped(what), kStep, indexOf(step),
                    (cause.rule.empty() ? cause.pass : cause.rule).text(),
                    QString("step %1%2")
                        .arg(history.depth(step))
                        .arg(step > history.current() ? ", to come" : ""));
    }
    return html.isEmpty() ? html : wideRow("<b>History</b>", 9) + html;
}

}  // namespace

Inspector::Inspector(LiveDocument& document) : NodePage(document) {
    document.watch(this, {Document::Event::Selection, Document::Event::Subgraph},
                   [this] { refresh(); });
    // The summary walks the whole graph, so it waits until the step is drawn.
    auto* later = new QTimer(this);
    later->setSingleShot(true);
    connect(later, &QTimer::timeout, this, [this] {
        if (document_.selection() == NodeId::None) refresh();
    });
    connect(&document, &LiveDocument::changed, this, [this, later](Document::Event event) {
        if (event != Document::Event::State) return;
        document_.selection() == NodeId::None ? later->start(250) : refresh();
    });
    connect(this, &QTextBrowser::anchorClicked, this, [this](const QUrl& url) {
        if (url.scheme() == kHighlight) emit aliasesWanted();
        if (url.scheme() == kChange) emit inputChangeWanted();
        if (url.scheme() == kShow) emit kernelWanted();
        const std::size_t number = url.path().toUInt();
        if (url.scheme() == kStep) document_.goTo(static_cast<StepId>(number));
        if (url.scheme() == kSource)
            fxlens::follow(document_, sourcesOf(document_, document_.selection()).at(number));
    });
}

void Inspector::refresh() {
    const NodeId id = document_.selection();
    if (id == NodeId::None)
        return setBody(document_.isEmpty() ? ""
                                           : graphSummaryHtml(document_, Theme::of(palette())));
    const Graph& graph = document_.graph();
    const Metadata& metadata = document_.shown().metadata();
    const auto action = [id](const char* verb) {
        return QString("&nbsp; <a href='%1:%2'>%1</a>").arg(verb, QString::number(indexOf(id)));
    };
    QString html = "<h3 class='code'>" + escaped(graph[id].name) + "</h3>";
    if (!graph.contains(id)) html += "<p class='removed'>A step has removed this node.</p>";
    html += "<table cellspacing='0' cellpadding='2'>";
    std::vector<FactSection> sections = factsOf(graph, metadata, id);
    const std::vector<FactSection> ofRun = runFactsOf(document_.shown(), id);
    sections.insert(sections.begin() + 1, ofRun.begin(), ofRun.end());
    for (const FactSection& section : sections) {
        const bool result = section.title == kResultSection;
        QString title = "<b>" + escaped(section.title) + "</b>";
        if (section.title == kAliasSection) title += action(kHighlight);
        if (section.title == kKernelSection) title += action(kShow);
        if (result && isChangeableInput(graph, id)) title += action(kChange);
        html += wideRow(title, 9);
        for (const Fact& fact : section.facts)
            html +=
                QString(
                    "<tr><td class='faint' style='white-space:nowrap; padding-right:8px'>%1"
                    "</td><td><span class='code'>%2</span> <span class='%4'>%3</span></td></tr>")
                    .arg(escaped(fact.label),
                         fact.link == NodeId::None ? escaped(fact.value)
                                                   : link(fact.link, fact.value),
                         escaped(fact.note), fact.wrong ? "removed" : "faint");
        if (const AddressGrid grid = result ? addressGridOf(graph, metadata, id) : AddressGrid();
            !grid.rows.empty())
            html += wideRow(gridHtml(grid, Theme::of(palette())), 4);
    }
    setBody(html + historyHtml(document_, id) + "</table>");
}

}  // namespace fxlens
