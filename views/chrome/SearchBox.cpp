#include "views/chrome/SearchBox.h"

#include <QHBoxLayout>
#include <QKeyEvent>
#include <QLabel>
#include <algorithm>

#include "core/document/Search.h"
#include "views/common/Text.h"

namespace fxlens {
namespace {

constexpr const char* kSyntax =
    "Every word must fit. For example:\nview_12\nop:mm dtype:bf16\nshape:[*, 4096]\n"
    "module:layers.3.mlp\nq_proj.weight\nmodel.py:41\ncode:softmax(\n/^(add|mul)_\\d+$/";

}  // namespace

SearchBox::SearchBox(LiveDocument& document) : document_(document), count_(new QLabel) {
    setPlaceholderText("Find a name, operator or shape (Ctrl+F)");
    setAccessibleName("Find");
    setMinimumWidth(160);
    setMaximumWidth(320);
    count_->setForegroundRole(QPalette::PlaceholderText);
    auto* layout = new QHBoxLayout(this);
    layout->setContentsMargins(0, 0, 6, 0);
    layout->addWidget(count_, 0, Qt::AlignRight);
    connect(this, &QLineEdit::textChanged, this, [this](const QString& query) {
        if (!document_.isEmpty()) document_.search(query.toStdString());
    });
    document.watch(this, {Document::Event::Selection, Document::Event::State},
                   [this] { showCount(); });
}

bool SearchBox::event(QEvent* event) {
    // Here, Escape leaves the search instead of triggering the window's Cancel.
    if (event->type() == QEvent::ShortcutOverride &&
        static_cast<QKeyEvent*>(event)->key() == Qt::Key_Escape) {
        event->accept();
        return true;
    }
    return QLineEdit::event(event);
}

void SearchBox::keyPressEvent(QKeyEvent* event) {
    if (event->key() == Qt::Key_Return || event->key() == Qt::Key_Enter) {
        document_.revealFound(!(event->modifiers() & Qt::ShiftModifier));
    } else if (event->key() == Qt::Key_Escape) {
        clear();
        emit dismissed();
    } else {
        QLineEdit::keyPressEvent(event);
    }
}

void SearchBox::showCount() {
    const std::vector<NodeId>& found = document_.found();
    const auto at = std::ranges::find(found, document_.selection());
    const std::string problem = problemOfQuery(text().toStdString());
    setToolTip(plainTip(problem.empty() ? kSyntax : toQt(problem)));
    count_->setText(text().isEmpty()   ? QString()
                    : !problem.empty() ? QString("not a valid expression")
                    : at == found.end()
                        ? QString("%1 found").arg(found.size())
                        : QString("%1 of %2").arg(at - found.begin() + 1).arg(found.size()));
    setTextMargins(0, 0, count_->sizeHint().width(), 0);
}

}  // namespace fxlens
