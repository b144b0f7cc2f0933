#include "views/chrome/MessageBar.h"

#include <QHBoxLayout>
#include <QLabel>
#include <QPainter>
#include <QToolButton>

#include "views/common/Theme.h"

namespace fxlens {

MessageBar::MessageBar() : label_(new QLabel) {
    label_->setTextFormat(Qt::PlainText);
    label_->setWordWrap(true);
    label_->setMinimumWidth(1);
    label_->setTextInteractionFlags(Qt::TextSelectableByMouse);
    auto* close = new QToolButton;
    close->setText("Dismiss");
    connect(close, &QToolButton::clicked, this, &MessageBar::dismiss);
    auto* layout = new QHBoxLayout(this);
    layout->addWidget(label_, 1);
    layout->addWidget(close);

    hide();
}

void MessageBar::report(const QString& message) {
    constexpr int kMaxMessages = 5;
    if (!messages_.contains(message)) messages_ << message;
    if (messages_.size() > kMaxMessages) messages_.removeFirst();
    label_->setText(text());
    show();
}

void MessageBar::paintEvent(QPaintEvent* /*event*/) {
    const Theme theme = Theme::of(palette());
    QPainter(this).fillRect(rect(), theme.wash(theme.removed));
}

void MessageBar::dismiss() {
    messages_.clear();
    hide();
}

}  // namespace fxlens
