#include "views/recording/OutputLog.h"

#include <QRegularExpression>
#include <QScrollBar>
#include <QTextBlock>
#include <QTimer>

#include <mutex>
#include <utility>

#include "views/common/Text.h"
#include "views/common/Theme.h"

namespace fxlens {
namespace {

constexpr std::size_t kMaxWaitingBytes = 64 << 10;
constexpr int kMaxLines = 5000;
constexpr int kMaxLineLength = 4000;

}  // namespace

struct OutputLog::Inbox {
    std::mutex mutex;
    std::string text;
};

OutputLog::OutputLog() : inbox_(std::make_shared<Inbox>()) {
    setReadOnly(true);
    setUndoRedoEnabled(false);
    setFrameShape(QFrame::NoFrame);
    setFont(monospaceFont());
    setMaximumBlockCount(kMaxLines);
    auto* timer = new QTimer(this);
    connect(timer, &QTimer::timeout, this, [this] {
        if (inbox_.use_count() > 1) takeInbox();
    });
    timer->start(100);
}

std::function<void(const std::string&)> OutputLog::listener() {
    return [inbox = inbox_](const std::string& text) {
        const std::lock_guard lock(inbox->mutex);
        inbox->text += text;
        if (inbox->text.size() > 2 * kMaxWaitingBytes)
            inbox->text.replace(0, inbox->text.size() - kMaxWaitingBytes, "\n[...]\n");
    };
}

void OutputLog::say(const QString& line) {
    takeInbox();
    add((document()->lastBlock().length() > 1 ? "\n" : "") + line + '\n');
}

void OutputLog::takeInbox() {
    static const QRegularExpression colours("\x1B\\[[0-9;?]*[A-Za-z]");
    std::unique_lock lock(inbox_->mutex);
    const std::string text = std::exchange(inbox_->text, {});
    lock.unlock();
    if (!text.empty()) add(toQt(text).remove(colours).replace("\r\n", "\n").replace('\r', '\n'));
}

void OutputLog::add(const QString& text) {
    const bool atEnd = verticalScrollBar()->value() == verticalScrollBar()->maximum();
    QTextCursor end(document());
    end.movePosition(QTextCursor::End);
    if (document()->lastBlock().length() > kMaxLineLength) end.insertBlock();
    end.insertText(text);
    if (atEnd) verticalScrollBar()->setValue(verticalScrollBar()->maximum());
}

}  // namespace fxlens
