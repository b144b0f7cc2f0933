#include "views/chrome/CommandPalette.h"

#include <QHeaderView>
#include <QKeyEvent>
#include <QLineEdit>
#include <QTreeWidget>
#include <QVBoxLayout>
#include <algorithm>

namespace fxlens {
namespace {

constexpr QSize kSize(600, 380);
constexpr int kRowHeight = 24;

/// Lower is better, and -1 is no match: each word must be in the command or in its menus.
int rankOf(const MenuCommand& command, const QStringList& words) {
    int rank = 0;
    for (const QString& word : words) {
        if (command.text.startsWith(word, Qt::CaseInsensitive)) continue;
        if (command.text.contains(" " + word, Qt::CaseInsensitive))
            rank += 1;
        else if (command.menus.join(' ').contains(word, Qt::CaseInsensitive))
            rank += 2;
        else if (command.text.contains(word, Qt::CaseInsensitive))
            rank += 3;
        else
            return -1;
    }
    return rank;
}

}  // namespace

CommandPalette::CommandPalette(std::vector<MenuCommand> commands, QWidget* window)
    : QFrame(window, Qt::Popup),
      commands_(std::move(commands)),
      query_(new QLineEdit),
      list_(new QTreeWidget) {
    setAttribute(Qt::WA_DeleteOnClose);
    setFrameShape(QFrame::StyledPanel);
    setGeometry({window->mapToGlobal(QPoint((window->width() - kSize.width()) / 2, 70)), kSize});
    query_->setPlaceholderText("Type a command");
    query_->setTextMargins(4, 4, 4, 4);
    list_->setColumnCount(3);
    list_->setHeaderHidden(true);
    list_->setRootIsDecorated(false);
    list_->setFrameShape(QFrame::NoFrame);
    list_->setFocusPolicy(Qt::NoFocus);
    list_->header()->setStretchLastSection(false);
    list_->header()->setSectionResizeMode(QHeaderView::ResizeToContents);
    list_->header()->setSectionResizeMode(0, QHeaderView::Stretch);
    auto* layout = new QVBoxLayout(this);
    layout->addWidget(query_);
    layout->addWidget(list_);
    connect(query_, &QLineEdit::textChanged, this, &CommandPalette::list);
    connect(list_, &QTreeWidget::itemClicked, this, &CommandPalette::runCurrent);
    list({});
    query_->setFocus();
}

void CommandPalette::keyPressEvent(QKeyEvent* event) {
    switch (event->key()) {
        case Qt::Key_Return:
        case Qt::Key_Enter: return runCurrent();
        case Qt::Key_Up:
        case Qt::Key_Down:
            if (const int count = list_->topLevelItemCount(); count > 0) {
                const int step = event->key() == Qt::Key_Down ? 1 : count - 1;
                list_->setCurrentItem(
                    list_->topLevelItem((list_->currentIndex().row() + step) % count));
            }
            return;
        default: QFrame::keyPressEvent(event);
    }
}

void CommandPalette::list(const QString& query) {
    const QStringList words = query.split(' ', Qt::SkipEmptyParts);
    std::vector<std::pair<int, std::size_t>> ranked;
    for (std::size_t i = 0; i < commands_.size(); ++i)
        if (const int rank = rankOf(commands_[i], words);
            rank >= 0 && commands_[i].action && commands_[i].action->isEnabled())
            ranked.emplace_back(rank, i);
    std::ranges::sort(ranked);
    list_->clear();
    for (const auto& [rank, index] : ranked) {
        const MenuCommand& command = commands_[index];
        const QString text = command.text + (command.action->isChecked() ? "  ✓" : "");
        auto* item = new QTreeWidgetItem(list_, {text, command.menus.join(" › "), command.keys});
        item->setData(0, Qt::UserRole, QVariant::fromValue(index));
        item->setSizeHint(0, {0, kRowHeight});
        item->setForeground(1, palette().placeholderText());
    }
    list_->setCurrentItem(list_->topLevelItem(0));
}

void CommandPalette::runCurrent() {
    const QTreeWidgetItem* item = list_->currentItem();
    if (!item) return;
    QAction* action = commands_.at(item->data(0, Qt::UserRole).toULongLong()).action;
    close();
    if (action) QMetaObject::invokeMethod(action, &QAction::trigger, Qt::QueuedConnection);
}

}  // namespace fxlens
