#include <QMenu>
#include <QMenuBar>

#include "app/window/Tools.h"
#include "views/chrome/CommandPalette.h"
#include "views/chrome/ShortcutSheet.h"

namespace fxlens {

void addHelpTools(Workbench& bench) {
    QMenu& menu = bench.menu(Workbench::Menu::Help);
    menu.addAction("&Command Palette…", Qt::CTRL | Qt::SHIFT | Qt::Key_P, &bench, [&bench] {
        (new CommandPalette(commandsOf(*bench.menuBar()), &bench))->show();
    });
    menu.addAction("&Keyboard Shortcuts", Qt::Key_F1, &bench, [&bench] {
        QWidget* sheet = bench.findChild<ShortcutSheet*>();
        if (!sheet) sheet = new ShortcutSheet(commandsOf(*bench.menuBar()), &bench);
        sheet->show();
        sheet->activateWindow();
    });
    menu.addSeparator();
}

}  // namespace fxlens
