#include "views/chrome/MenuCommands.h"

#include <QMenu>
#include <QMenuBar>
#include <QRegularExpression>

namespace fxlens {
namespace {

void collect(const QWidget& menu, const QStringList& path, std::vector<MenuCommand>& commands) {
    static const QRegularExpression mnemonic("&(.)");
    for (QAction* action : menu.actions()) {
        if (action->isSeparator() || !action->isVisible()) continue;
        const QString text = action->text().replace(mnemonic, "\\1");
        if (const QMenu* inner = QMenu::menuInAction(action)) {
            collect(*inner, path + QStringList{text}, commands);
            continue;
        }
        QStringList keys = text.split('\t').mid(1);
        for (const QKeySequence& key : action->shortcuts())
            keys << key.toString(QKeySequence::NativeText);
        commands.push_back({path, text.section('\t', 0, 0), keys.mid(0, 2).join(", "), action});
    }
}

}  // namespace

std::vector<MenuCommand> commandsOf(const QMenuBar& bar) {
    std::vector<MenuCommand> commands;
    collect(bar, {}, commands);
    return commands;
}

}  // namespace fxlens
