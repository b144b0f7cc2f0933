#pragma once

#include <QDialog>

#include "views/chrome/MenuCommands.h"

namespace fxlens {

/// Every key, read from the menus so that none is missing, and what the canvas's colours mean.
class ShortcutSheet : public QDialog {
    Q_OBJECT

public:
    ShortcutSheet(const std::vector<MenuCommand>& commands, QWidget* window);
};

}  // namespace fxlens
