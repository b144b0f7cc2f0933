#include "views/timeline/MatchPanel.h"

#include "core/base/Strings.h"
#include "core/document/inspect/StepDiff.h"
#include "views/common/Text.h"

namespace fxlens {

MatchPanel::MatchPanel(LiveDocument& document) : NodePage(document) {
    document.watch(this, {}, [this] {
        explained_ = NodeId::None;
        chosen_ = StepId::None;
        marked_.clear();
    });
    document.watch(
        this, {Document::Event::Selection, Document::Event::State, Document::Event::Breakpoints},
        [this] {
            if (std::ranges::count(pointedAt_, document_.selection()) == 0)
                explained_ = NodeId::None;
            if (explained_ == NodeId::None) pointedAt_.clear();
            refresh();
        });
}

void MatchPanel::explain(NodeId node, std::optional<std::size_t> rule) {
    explainedRule_ = rule;
    explained_ = node;
    pointedAt_ = {node, document_.selection()};
    refresh();
}

void MatchPanel::showLastStepFirst() {
    chosen_ = document_.history().current();
    explained_ = NodeId::None;
    refresh();
}

void MatchPanel::toggleMark(NodeId node) {
    if (document_.graph().contains(node) && std::erase(marked_, node) == 0) marked_.push_back(node);
    refresh();
}

void MatchPanel::clearMarks() {
    marked_.clear();
    refresh();
}

void MatchPanel::follow(const QUrl& url) {
    const QStringList numbers = url.path().split('/');
    if (url.scheme() == "line") emit lineRequested(numbers[0].toInt());
    if (url.scheme() != "attempt") return;
    const auto node = static_cast<NodeId>(numbers.value(1).toUInt());
    emit attemptRequested(numbers[0].toUInt(), node);
    explain(node, numbers[0].toUInt());
}

void MatchPanel::refresh() {
    if (document_.isEmpty()) return setBody({});
    const Graph& graph = document_.graph();
    blame_.clear();
    QString html;
    if (!marked_.empty())
        html += heading("Marked for a pattern") + "<p>" + linksTo(marked_) +
                "</p><p class='faint'>Ctrl+M marks another, Ctrl+Shift+M writes the pattern.</p>";
    const bool asked = graph.contains(explained_);
    if (asked) html += answersHtml(explained_);
    const History& history = document_.history();
    if (chosen_ != history.current() || !history.canUndo()) chosen_ = StepId::None;
    const QString last = history.canUndo() ? stepHtml(history.step(history.current())) : "";
    if (chosen_ != StepId::None)
        html += heading(QString("Step %1").arg(history.depth(chosen_))) + last;
    html += nextHtml();
    if (!asked && graph.contains(document_.selection())) html += answersHtml(document_.selection());
    if (history.canUndo() && chosen_ == StepId::None) html += heading("Last step") + last;
    const auto& breakpoints = document_.stepper().breakpoints();
    if (!breakpoints.empty())
        html += heading("Breakpoints") + "<p>A run stops at " +
                escaped(joined(breakpoints, ", ", &Breakpoint::text)) + ".</p>";
    setBody(html);
    emit blamed(blame_);
}

QString MatchPanel::nextHtml() {
    const Stepper& stepper = document_.stepper();
    if (const Miss* loop = stepper.error(); loop && !loop->isError())
        return heading("Next") + "<p class='removed'>" + escaped(loop->message) + "</p>";
    if (stepper.pausedSearch())
        return heading("Next") +
               "<p>The search for the next match has not ended.</p><p class='faint'>Esc pauses it, "
               "F4 goes on with it.</p>";
    if (const Miss* error = stepper.error())
        return heading("Next") + QString(
                                     "<p class='removed'>The rules have an error at <a "
                                     "href='line:%1'>line %1</a>: %2</p>")
                                     .arg(QString::number(error->line), escaped(error->message));
    if (!stepper.pending())
        return heading("Next") + "<p>" + escaped(stepper.source().endText()) + "</p>";
    const Breakpoint* hit = stepper.breakpointHit();
    return heading(hit ? "Next, with a breakpoint on " + escaped(hit->text()) : "Next") +
           stepHtml(*stepper.pending()) + "<p class='faint'>" +
           (stepper.source().canSkip()        ? "F10 applies it, F8 skips it, F4 shows it."
            : stepper.source().awaitsChoice() ? "F10 goes on."
                                              : "F10 replays it, F4 shows it.") +
           "</p>";
}

QString MatchPanel::stepHtml(const Step& step) {
    const Cause& cause = step.cause;
    const QString place = linksTo({cause.anchor});
    QString html = QString("<p><b>%1</b>%2%3</p><p>%4</p>")
                       .arg(escaped((cause.rule.empty() ? cause.pass : cause.rule).text()),
                            place.isEmpty() ? "" : " at <span class='code'>" + place + "</span>",
                            cause.skipped ? ", skipped" : "", escaped(cause.reason));
    if (!cause.byDesign.empty())
        html += "<p>It changes results by design. " + escaped(cause.byDesign.text()) + "</p>";
    if (!cause.source.empty()) html += "<p class='faint'>" + escaped(cause.source.text()) + "</p>";
    const bool isToCome =
        &step == document_.pending() && document_.stepper().source().awaitsChoice();
    if (isToCome && !cause.matched.empty())
        html += "<p>It matches <span class='code'>" + linksTo(cause.matched) + "</span>.</p>";
    if (step.edits.empty() && !cause.skipped && !isToCome) html += "<p>It changed nothing.</p>";
    html += "<table width='100%' cellspacing='0' cellpadding='2' class='code'>";
    for (const DiffLine& line : diffOf(document_.stepper(), step))
        html += QString("<tr class='%1'><td width='14'>%2</td><td>%3</td></tr>")
                    .arg(line.added ? "added" : "removed", line.added ? "+" : "−",
                         escaped(abbreviated(line.code, 240)).remove("torch.ops."));
    return html + "</table>";
}

QString MatchPanel::answersHtml(NodeId node) {
    constexpr std::size_t kMisses = 6;
    QString html = heading("The rules at " + escaped(document_.graph()[node].name));
    const std::vector<Answer> answers = document_.stepper().answersAt(node, kMisses);
    if (answers.empty()) html += "<p>No rule of the chosen passes is about this operator.</p>";
    for (const auto& [rule, name, rewrites, near] : answers) {
        const std::string doubt = near ? "" : document_.stepper().source().doubtAbout(name, node);
        const QString verdict =
            near ? (rewrites ? "does not fire" : "does not match")
                 : (rewrites && doubt.empty() ? "<span class='pending'>can fire</span>"
                                              : "<span class='pending'>matches</span>");
        html += QString("<p><b>%1</b> %2. <a href='attempt:%3/%4'>Step through</a></p>")
                    .arg(escaped(name.text()), verdict, QString::number(rule),
                         QString::number(indexOf(node)));
        if (!doubt.empty()) html += "<p>" + escaped(doubt) + "</p>";
        if (!near) continue;
        html += missHtml(*near);
        if (node == explained_ && blame_.empty() && explainedRule_.value_or(rule) == rule)
            for (const auto& [id, words] : blameFor(near->miss)) blame_[id] = toQt(words);
    }
    return html;
}

QString MatchPanel::missHtml(const NearMiss& near) {
    const Miss& miss = near.miss;
    std::vector<NodeId> nodes = miss.culprits;
    if (nodes.empty() && miss.node != near.anchor) nodes = {miss.node};
    pointedAt_.insert(pointedAt_.end(), nodes.begin(), nodes.end());
    QString html = "<p>" + escaped(miss.message);
    if (!nodes.empty()) html += " See " + linksTo(nodes) + ".";
    if (miss.line > 0) html += QString(" <a href='line:%1'>Go to line %1</a>").arg(miss.line);
    html += "</p>";
    if (const auto rows = argumentsSideBySide(document_.graph(), miss); !rows.empty()) {
        html +=
            "<table width='100%' cellspacing='0' cellpadding='2'><tr class='faint'><td>The rule "
            "wants</td><td>" +
            escaped(document_.graph()[miss.node].name) + " has</td></tr>";
        for (const auto& [wanted, found, differs] : rows)
            html += QString("<tr class='%1'><td class='code'>%2</td><td class='code'>%3</td></tr>")
                        .arg(differs ? "removed" : "", escaped(wanted),
                             (differs ? "≠ " : "") + escaped(abbreviated(found, 120)));
        html += "</table>";
    }
    return near.hint.empty() ? html : html + "<p class='added'>" + escaped(near.hint) + "</p>";
}

QString MatchPanel::linksTo(const std::vector<NodeId>& nodes) const {
    constexpr qsizetype kMost = 30;
    const Graph& graph = document_.graph();
    QStringList links;
    for (const NodeId id : nodes)
        if (indexOf(id) < graph.idLimit() && links.size() < kMost)
            links << link(id, graph[id].name);
    return links.join(", ");
}

}  // namespace fxlens
