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

}  // namespace

TimelinePanel::TimelinePanel(LiveDocument& document)
    : TreePanel({"Step", "Effect"}), document_(document) {
    document.watch(this, {Document::Event::State}, [this] { refresh(); });
}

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
        const std::string& anchor = document_.graph()[cause.anchor].name;
        rows.back().children.push_back(
            {.cells = {toQt(anchor), effectOf(step)},
             .tip = toQt(cause.rule.text() + " at " + anchor + "\n" + cause.reason),
             .choose = goTo(id),
             .current = id == history.current(),
             .faint = undone});
        undone = undone || id == history.current();
    }
    for (TreeRow& row : rows)
        if (!row.children.empty()) row.cells[1] = QString("×%1").arg(row.children.size());
    setRows(std::move(rows));
}

}  // namespace fxlens
