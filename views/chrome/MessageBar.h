#pragma once

#include <QFrame>

class QLabel;

namespace fxlens {

/// An error that stays in view until it is dismissed, without blocking the window.
class MessageBar : public QFrame {
    Q_OBJECT

public:
    MessageBar();

    /// Adds to what is shown, unless it is there already.
    void report(const QString& message);
    void dismiss();
    QString text() const { return messages_.join('\n'); }

protected:
    void paintEvent(QPaintEvent* event) override;

private:
    QLabel* label_;
    QStringList messages_;
};

}  // namespace fxlens
