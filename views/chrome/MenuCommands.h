#pragma once

#include <QAction>
#include <QPointer>

class QMenuBar;

namespace fxlens {

/// An item of a menu, in plain words.
struct MenuCommand {
    QStringList menus;  ///< From the menu bar down.
    QString text, keys;
    QPointer<QAction> action;
};

std::vector<MenuCommand> commandsOf(const QMenuBar& bar);

}  // namespace fxlens
