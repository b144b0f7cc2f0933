#pragma once

#include <QFrame>

#include "views/chrome/MenuCommands.h"

class QLineEdit;
class QTreeWidget;

namespace fxlens {

/// Finds a command of the menus by a few letters, and runs it. It deletes itself when it closes.
class CommandPalette : public QFrame {
    Q_OBJECT

public:
    CommandPalette(std::vector<MenuCommand> commands, QWidget* window);

protected:
    void keyPressEvent(QKeyEvent* event) override;

private:
    void list(const QString& query);
    void runCurrent();

    std::vector<MenuCommand> commands_;
    QLineEdit* query_;
    QTreeWidget* list_;
};

}  // namespace fxlens
