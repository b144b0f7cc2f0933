#pragma once

#include <QAbstractScrollArea>

#include "core/rewrite/explain/AttemptLog.h"

namespace fxlens {

/// Draws an attempt as two trees side by side, the pattern and the graph, with a row for each
/// comparison. The graph's side is filled in as far as the current row.
class AttemptTrees : public QAbstractScrollArea {
    Q_OBJECT

public:
    explicit AttemptTrees(const AttemptLog& log);

    void setCurrent(int row);

signals:
    /// By a click or a key. It may be out of range.
    void chosen(int row);

protected:
    void paintEvent(QPaintEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;

private:
    int rowHeight() const { return fontMetrics().height() + 10; }
    void paintRow(QPainter& painter, int row, int indent);
    void paintBox(QPainter& painter, int row, QRect cell, int indent, const QString& text,
                  const QColor& color);

    const AttemptLog& log_;
    int current_ = 0;
};

}  // namespace fxlens
