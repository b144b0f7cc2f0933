#include "views/chrome/ShortcutSheet.h"

#include <QTextBrowser>
#include <QVBoxLayout>
#include <algorithm>
#include <array>

#include "views/common/Text.h"
#include "views/common/Theme.h"

namespace fxlens {
namespace {

constexpr std::size_t kColumns = 3;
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

/// Each is a heading and its rows.
QList<QStringList> sectionsOf(const std::vector<MenuCommand>& commands, const Theme& theme) {
    QList<QStringList> sections;
    QString menu;
    for (const MenuCommand& command : commands) {
        if (command.keys.isEmpty()) continue;
        if (menu != command.menus.front()) sections.append({heading(menu = command.menus.front())});
        const bool colors = command.menus.back() == "Colour By";
        sections.back() << row(command.keys.toHtmlEscaped(),
                               (colors ? "Colour by " : "") + command.text);
    }
    sections.append({heading("On the canvas")});
    for (const auto& [keys, text] : kCanvasKeys) sections.back() << row(keys, text);
    sections.append({heading("Operator families")});
    for (std::size_t i = 0; i <= indexOf(Family::Other); ++i) {
        const auto family = static_cast<Family>(i);
        sections.back() << row(
            QString("<span style='color: %1'>■■</span>").arg(theme.colorOf(family).name()),
            toQt(nameOf(family)));
    }
    return sections;
}

/// Each section goes to the column that is shortest so far.
std::array<QString, kColumns> inColumns(const QList<QStringList>& sections) {
    std::array<QString, kColumns> columns;
    for (const QStringList& section : sections)
        *std::ranges::min_element(columns, {}, [](const QString& column) {
            return column.count("<tr>");
        }) += section.join(QString());
    return columns;
}

}  // namespace

ShortcutSheet::ShortcutSheet(const std::vector<MenuCommand>& commands, QWidget* window)
    : QDialog(window) {
    setAttribute(Qt::WA_DeleteOnClose);
    setWindowTitle("Keyboard Shortcuts");
    resize(QSize(1240, 800).boundedTo(window->size()));
    const Theme theme = Theme::of(palette());
    const std::array<QString, kColumns> columns = inColumns(sectionsOf(commands, theme));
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
