#include "views/panels/MatchPanel.h"

#include "core/base/Strings.h"
#include "core/document/StepDiff.h"
#include "views/common/Text.h"

namespace fxlens {

MatchPanel::MatchPanel(LiveDocument& document) : NodePage(document) {
    document.watch(this, {Document::Event::Selection, Document::Event::State},
                   [this] { refresh(); });
}

void MatchPanel::refresh() {
    if (document_.isEmpty()) return setBody({});
    QString html = heading("Next");
    html += document_.pending()
                ? stepHtml(*document_.pending()) +
                      "<p class='faint'>F10 applies it, F8 skips it, F4 shows it.</p>"
                : "<p>The chosen passes have no match left.</p>";
    const History& history = document_.history();
    if (history.canUndo()) html += heading("Last step") + stepHtml(history.step(history.current()));
    if (document_.graph().contains(document_.selection()))
        html += verdictsHtml(document_.selection());
    setBody(html);
}

QString MatchPanel::stepHtml(const Step& step) {
    const Cause& cause = step.cause;
    QString html = QString("<p><b>%1</b> at <span class='code'>%2</span>%3</p><p>%4</p>")
                       .arg(escaped(cause.rule.text()),
                            link(cause.anchor, document_.graph()[cause.anchor].name),
                            cause.skipped ? ", skipped" : "", escaped(cause.reason));
    html += "<table width='100%' cellspacing='0' cellpadding='2' class='code'>";
    for (const DiffLine& line : diffOf(document_.shown().stepper, step))
        html += QString("<tr class='%1'><td width='14'>%2</td><td>%3</td></tr>")
                    .arg(line.added ? "added" : "removed", line.added ? "+" : "−",
                         escaped(abbreviated(line.code, 240)).remove("torch.ops."));
    return html + "</table>";
}

QString MatchPanel::verdictsHtml(NodeId node) {
    QString html = heading("The rules at " + escaped(document_.graph()[node].name));
    const std::vector<Verdict> verdicts = document_.shown().stepper.verdictsAt(node);
    if (verdicts.empty()) html += "<p>No rule of the chosen passes is about this operator.</p>";
    for (const Verdict& verdict : verdicts)
        html += QString("<p><b>%1</b> %2. %3</p>")
                    .arg(escaped(verdict.rule.text()),
                         verdict.fires ? "<span class='pending'>can fire</span>" : "does not fire",
                         escaped(verdict.reason));
    return html;
}

}  // namespace fxlens
