#pragma once

#include <QLineEdit>

#include "views/common/LiveDocument.h"

class QLabel;

namespace fxlens {

/// Finds nodes as the user types. Enter goes to the next, and Shift+Enter to the one before.
class SearchBox : public QLineEdit {
    Q_OBJECT

public:
    explicit SearchBox(LiveDocument& document);

signals:
    void dismissed();

protected:
    bool event(QEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;

private:
    void showCount();

    LiveDocument& document_;
    QLabel* count_;
};

}  // namespace fxlens
