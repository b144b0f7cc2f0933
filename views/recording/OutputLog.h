#pragma once

#include <QPlainTextEdit>
#include <functional>
#include <memory>
#include <string>

namespace fxlens {

/// What a child process prints. It keeps the last lines, and no flood can stall the window.
class OutputLog : public QPlainTextEdit {
    Q_OBJECT

public:
    OutputLog();

    /// For any thread, and safe to call after this widget is gone.
    std::function<void(const std::string&)> listener();
    /// Adds a line of fxlens's own, after all that has come so far.
    void say(const QString& line);

private:
    struct Inbox;

    void takeInbox();
    void add(const QString& text);

    std::shared_ptr<Inbox> inbox_;
};

}  // namespace fxlens
