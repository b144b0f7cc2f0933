#include "views/panels/TimelinePanel.h"

#include <utility>

#include "views/common/Text.h"

namespace fxlens {
namespace {

/// "+1 −2 ~1" for nodes added, removed and changed.
QString effectOf(const Step& step) {
    if (step.cause.skipped) return "skipped";
    const Change change = changeOf(step);
    QStringList parts;
    for (const auto& [nodes, sign] :
         {std::pair{&change.added, "+"}, {&change.removed, "−"}, {&change.changed, "~"}})
        if (!nodes->empty()) parts << sign + QString::number(nodes->size());
    return parts.join(' ');
}

std::string anchorOf(const History& history, const Step& step) {
    const NodeId anchor = step.cause.anchor;
    return indexOf(anchor) < history.graph().idLimit() ? history.graph()[anchor].name
                                                       : step.cause.rule.text();
}

/// A row for each other step that was taken from the state before `taken`.
std::vector<TreeRow> branchesBeside(LiveDocument& document, StepId taken) {
    const History& history = document.history();
    std::vector<TreeRow> rows;
    for (const StepId id : history.children(history.parent(taken))) {
        if (id == taken) continue;
        const Step& step = history.step(id);
        rows.push_back({.cells = {"or: " + toQt(anchorOf(history, step)), effectOf(step)},
                        .tip = "Another branch, which starts with " + toQt(step.cause.rule.text()) +
                               ". Choose it to go there.",
                        .choose = [&document, id] { document.goTo(id); },
                        .faint = true});
    }
    return rows;
}

}  // namespace

TimelinePanel::TimelinePanel(LiveDocument& document)
    : TreePanel({"Step", "Effect", "Check"}), document_(document) {
    document.watch(this, {Document::Event::State}, [this] { refresh(); });
}

void TimelinePanel::setMarks(std::function<StepMark(StepId)> markOf) {
    markOf_ = std::move(markOf);
}

void TimelinePanel::marksChanged() { refresh(); }

void TimelinePanel::refresh() {
    if (document_.isEmpty()) return setRows({});
    const History& history = document_.history();
    const auto goTo = [this](StepId id) { return [this, id] { document_.goTo(id); }; };
    std::vector<TreeRow> rows{
        {.cells = {"As opened"}, .choose = goTo(StepId::Start), .current = !history.canUndo()}};
    bool undone = !history.canUndo();
    Name pass;
    for (const StepId id : history.line()) {
        const Step& step = history.step(id);
        const Cause& cause = step.cause;
        if (std::exchange(pass, cause.pass) != cause.pass)
            rows.push_back(
                {.cells = {toQt(pass.text()), {}}, .tip = toQt(pass.text()), .faint = undone});
        const std::string anchor = anchorOf(history, step);
        rows.back().children.push_back(
            {.cells = {toQt(anchor), effectOf(step), markOf_ ? markOf_(id).text : QString()},
             .tip = toQt(cause.rule.text() + " at " + anchor + "\n" + cause.reason),
             .choose = goTo(id),
             .current = id == history.current(),
             .faint = undone,
             .children = branchesBeside(document_, id)});
        undone = undone || id == history.current();
    }
    for (TreeRow& row : rows)
        if (!row.children.empty()) row.cells[1] = QString("×%1").arg(row.children.size());
    setRows(std::move(rows));
}

}  // namespace fxlens
