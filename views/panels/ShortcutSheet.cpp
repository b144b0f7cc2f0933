#include "views/panels/ShortcutSheet.h"

#include <QTextBrowser>
#include <QVBoxLayout>
#include <array>

#include "views/common/Text.h"
#include "views/common/Theme.h"

namespace fxlens {
namespace {

constexpr std::array<std::pair<const char*, const char*>, 8> kCanvasKeys{
    {{"Up, Down", "Go to an input; to a user"},
     {"Left, Right", "Go to the next of those"},
     {"Home, End", "Go to the first node; to the last"},
     {"Drag, wheel", "Pan"},
     {"Ctrl+wheel", "Zoom"},
     {"Click", "Select; fold or unfold; follow a stub"},
     {"Shift+click", "Show the paths from the selection"},
     {"Double-click", "Enter a subgraph"}}};

QString heading(const QString& text) {
    return "<tr><td colspan='2' class='heading'>" + text.toHtmlEscaped() + "</td></tr>";
}

QString row(const QString& keyHtml, const QString& text) {
    return QString("<tr><td class='key' align='right'>%1</td><td>%2</td></tr>")
        .arg(keyHtml, text.toHtmlEscaped());
}

}  // namespace

ShortcutSheet::ShortcutSheet(const std::vector<MenuCommand>& commands, QWidget* window)
    : QDialog(window) {
    setAttribute(Qt::WA_DeleteOnClose);
    setWindowTitle("Keyboard Shortcuts");
    resize(QSize(1200, 700).boundedTo(window->size()));
    const Theme theme = Theme::of(palette());
    std::array<QString, 3> columns;
    columns[0] = heading("On the canvas");
    for (const auto& [keys, text] : kCanvasKeys) columns[0] += row(keys, text);
    columns[0] += heading("Operator families");
    for (std::size_t i = 0; i <= indexOf(Family::Other); ++i) {
        const auto family = static_cast<Family>(i);
        columns[0] +=
            row(QString("<span style='color: %1'>■■</span>").arg(theme.colorOf(family).name()),
                toQt(nameOf(family)));
    }
    QString menu;
    for (const MenuCommand& command : commands) {
        if (command.keys.isEmpty()) continue;
        const QString& own = command.menus.front();
        QString& column = columns.at(own == "File" ? 0 : own == "View" ? 1 : 2);
        if (menu != own) column += heading(own);
        menu = own;
        const bool colors = command.menus.back() == "Colour By";
        column += row(command.keys.toHtmlEscaped(), (colors ? "Colour by " : "") + command.text);
    }
    auto* page = new QTextBrowser;
    page->setFrameShape(QFrame::NoFrame);
    page->document()->setDocumentMargin(14);
    page->document()->setDefaultStyleSheet(
        QString(".heading { font-weight: bold; padding-top: 12px }"
                ".key { font-family: '%1', monospace; color: %2; padding-right: 8px; white-space: "
                "nowrap }")
            .arg(monospaceFont().family(), theme.selection.name()));
    QString html = "<table width='100%'><tr>";
    for (const QString& column : columns)
        html += QString("<td width='33%'><table cellpadding='2'>%1</table></td>").arg(column);
    page->setHtml(html + "</tr></table>");
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins({});
    layout->addWidget(page);
}

}  // namespace fxlens
