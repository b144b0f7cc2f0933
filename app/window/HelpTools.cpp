#include <QMenu>
#include <QMenuBar>
#include <QPointer>

#include "app/window/Tools.h"
#include "views/chrome/CommandPalette.h"
#include "views/chrome/ShortcutSheet.h"

namespace fxlens {

void addHelpTools(Workbench& bench) {
    QMenu& menu = bench.menu(Workbench::Menu::Help);
    bench.addCommand(
        menu, "command-palette", "&Command Palette…", Qt::CTRL | Qt::SHIFT | Qt::Key_P,
        [&bench] { (new CommandPalette(commandsOf(*bench.menuBar()), &bench))->show(); });
    bench.addCommand(menu, "shortcuts", "&Keyboard Shortcuts", Qt::Key_F1,
                     [&bench, sheet = QPointer<QWidget>()]() mutable {
                         if (!sheet)
                             sheet = new ShortcutSheet(commandsOf(*bench.menuBar()), &bench);
                         sheet->show();
                         sheet->activateWindow();
                     });
    menu.addSeparator();
}

}  // namespace fxlens
