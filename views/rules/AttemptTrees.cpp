#include "views/rules/AttemptTrees.h"

#include <QKeyEvent>
#include <QPainter>
#include <QScrollBar>
#include <algorithm>
#include <array>

#include "views/common/Text.h"
#include "views/common/Theme.h"

namespace fxlens {
namespace {

constexpr int kMargin = 8;
constexpr int kVerdictWidth = 34;

}  // namespace

AttemptTrees::AttemptTrees(const AttemptLog& log) : log_(log) {
    setFont(monospaceFont());
    setFrameShape(QFrame::NoFrame);
    setFocusPolicy(Qt::StrongFocus);
}

void AttemptTrees::setCurrent(int row) {
    current_ = row;
    const int page = std::max(1, viewport()->height() / rowHeight());
    QScrollBar& bar = *verticalScrollBar();
    bar.setPageStep(page);
    bar.setRange(0, std::max(0, static_cast<int>(log_.rows.size()) - page));
    const int below = page > 3 ? 1 : 0;
    bar.setValue(std::clamp(bar.value(), row + below + 1 - page, row));
    viewport()->update();
}

void AttemptTrees::paintEvent(QPaintEvent* /*event*/) {
    QPainter painter(viewport());
    painter.setRenderHint(QPainter::Antialiasing);
    int deepest = 1;
    for (const AttemptLog::Row& row : log_.rows) deepest = std::max(deepest, row.depth);
    const int indent = std::clamp(viewport()->width() / 6 / deepest, 1, 18);
    const int first = verticalScrollBar()->value();
    const int end = std::min(static_cast<int>(log_.rows.size()),
                             first + viewport()->height() / rowHeight() + 1);
    painter.translate(0, -first * rowHeight());
    for (int row = first; row < end; ++row) paintRow(painter, row, indent);
}

void AttemptTrees::paintRow(QPainter& painter, int row, int indent) {
    const AttemptLog::Row& entry = log_.rows[static_cast<std::size_t>(row)];
    const Theme theme = Theme::of(palette());
    const bool reached = row <= current_ && entry.result != AttemptLog::Result::NotReached;
    const bool undone = entry.undoneAt <= static_cast<std::size_t>(current_);
    const std::array colors{theme.added, theme.selection, theme.removed, theme.pending,
                            theme.faint};
    const std::array<const char*, 5> signs{"✓", "←", "✗", "↻", ""};
    const QColor color = reached && !undone ? colors.at(indexOf(entry.result)) : theme.faint;

    const QRect whole(0, row * rowHeight(), viewport()->width(), rowHeight());
    if (row == current_) painter.fillRect(whole, theme.wash(theme.selection, 0.12F));
    const int half = (whole.width() - kVerdictWidth) / 2;
    const QRect left(kMargin, whole.top(), half - kMargin, whole.height());
    paintBox(painter, row, left, indent, toQt(entry.pattern), color);
    if (!reached) return;
    painter.setPen(color);
    painter.drawText(QRect(half, whole.top(), kVerdictWidth, whole.height()), Qt::AlignCenter,
                     undone ? "↶" : signs.at(indexOf(entry.result)));
    if (!entry.graph.empty())
        paintBox(painter, row, left.translated(half + kVerdictWidth - kMargin, 0), indent,
                 toQt(entry.graph), color);
}

void AttemptTrees::paintBox(QPainter& painter, int row, QRect cell, int indent, const QString& text,
                            const QColor& color) {
    const Theme theme = Theme::of(palette());
    const auto depthOf = [this](int i) { return log_.rows[static_cast<std::size_t>(i)].depth; };
    cell.adjust(depthOf(row) * indent, 3, 0, -3);
    const QString shown = fontMetrics().elidedText(text, Qt::ElideRight, cell.width() - 12);
    cell.setWidth(fontMetrics().horizontalAdvance(shown) + 12);

    int user = row;
    while (user > 0 && depthOf(user) >= depthOf(row)) --user;
    if (depthOf(row) > 0) {
        const QPoint corner(cell.left() - indent / 2, cell.center().y());
        painter.setPen(theme.wire);
        painter.drawLine(QPoint(corner.x(), (user + 1) * rowHeight() - 3), corner);
        painter.drawLine(corner, QPoint(cell.left(), corner.y()));
    }
    const bool faint = color == theme.faint;
    painter.setPen(QPen(color, row == current_ ? 2 : 1, faint ? Qt::DotLine : Qt::SolidLine));
    painter.setBrush(faint ? theme.background : theme.wash(color));
    painter.drawRoundedRect(cell, 4, 4);
    painter.setPen(faint ? theme.faint : theme.text);
    painter.drawText(cell, Qt::AlignCenter, shown);
}

void AttemptTrees::resizeEvent(QResizeEvent* /*event*/) { setCurrent(current_); }

void AttemptTrees::mousePressEvent(QMouseEvent* event) {
    emit chosen(verticalScrollBar()->value() + event->pos().y() / rowHeight());
}

void AttemptTrees::keyPressEvent(QKeyEvent* event) {
    switch (event->key()) {
        case Qt::Key_Up:
        case Qt::Key_Left: emit chosen(current_ - 1); break;
        case Qt::Key_Down:
        case Qt::Key_Right: emit chosen(current_ + 1); break;
        case Qt::Key_Home: emit chosen(0); break;
        case Qt::Key_End: emit chosen(static_cast<int>(log_.decisive)); break;
        default: QAbstractScrollArea::keyPressEvent(event);
    }
}

}  // namespace fxlens
