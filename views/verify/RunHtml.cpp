#include "views/verify/RunHtml.h"

#include <QRegularExpression>

#include "core/base/Strings.h"
#include "core/document/inspect/CompilePath.h"
#include "views/common/Text.h"
#include "views/common/Theme.h"
#include "views/verify/VerdictWords.h"

namespace fxlens {
namespace {

constexpr std::size_t kMaxMessageBytes = 3000, kMaxNameBytes = 300;

QString code(std::string_view text) {
    return "<code>" + escaped(abbreviated(text, kMaxNameBytes)) + "</code>";
}

/// The check puts names between backticks.
QString sentences(std::string_view text) {
    static const QRegularExpression name("`([^`]+)`");
    return escaped(abbreviated(text, kMaxMessageBytes))
        .replace(name, "<code>\\1</code>")
        .replace('\n', "<br>");
}

QString row(const QString& label, const QString& html, const Theme& theme) {
    return QString(
               "<tr><td style='color:%1; white-space:nowrap; padding-right:10px'>%2</td>"
               "<td>%3</td></tr>")
        .arg(theme.faint.name(), label, html);
}

}  // namespace

QString faultHtml(const Document& document, const RecordedCheck& check, const Theme& theme) {
    const OpenGraph& open = document.shown();
    QString rows;
    if (const UsersLine line = usersLineOf(document.graph(), check); !line.place.empty())
        rows +=
            row("your line",
                "<b>" + code(line.code) + "</b> " + escaped(abbreviated(line.place, kMaxNameBytes)),
                theme);
    if (!check.operators.empty())
        rows += row("operators", code(joined(check.operators, ", ")), theme);
    if (check.kernel)
        rows += row("kernel",
                    QString("<a href='%1' style='color:%2'>%3</a>")
                        .arg(kKernelLink, theme.selection.name(),
                             code(open.run->kernels[*check.kernel].name.text())),
                    theme);
    if (const Name written = open.history().step(check.lastStep).cause.source; !written.empty())
        rows += row("written at", escaped(abbreviated(written.text(), kMaxNameBytes)), theme);
    return QString(
               "<p style='margin-bottom:2px'><b style='color:%1'>%2</b> %3 &nbsp; "
               "<b>%4</b><br>%5</p>"
               "<table>%6</table>")
        .arg(colorOf(check.verdict, theme).name(), verdictWords(check.verdict),
             evidenceWords(check.verdict, Wording::Full), escaped(titleOf(open, check)),
             sentences(check.verdict.message + " " + check.omitted), rows);
}

QString pathHtml(const Document& document, const Theme& theme) {
    QString rows;
    for (const PathStage& stage : compilePathOf(document)) {
        if (!stage.stage) continue;
        const QColor color = stage.verdict ? colorOf(*stage.verdict, theme) : theme.faint;
        rows +=
            row(escaped(stage.subject.substr(0, stage.subject.find(':'))),
                QString("<b style='color:%1'>%2</b> &nbsp; %3")
                    .arg(color.name(), stageWords(stage, Wording::Full), sentences(stage.detail)),
                theme);
    }
    if (rows.isEmpty()) return {};
    return "<p style='margin-bottom:2px'><b>This compilation</b></p><table>" + rows + "</table>";
}

}  // namespace fxlens
