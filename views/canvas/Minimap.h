#pragma once

#include <QPixmap>
#include <QWidget>

#include "views/canvas/Marks.h"

namespace fxlens {

class GraphCanvas;

/// The whole drawing in a corner of the canvas, with its marks and the part in view. It is
/// squeezed in height, since models are long and thin. A click or a drag goes there.
class Minimap : public QWidget {
    Q_OBJECT

public:
    explicit Minimap(GraphCanvas& canvas);

    /// Even then it hides while all of the drawing is in view.
    void setWanted(bool wanted);

    /// Call it when the drawing or its marks have changed.
    void refresh();

protected:
    void paintEvent(QPaintEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override { mouseMoveEvent(event); }
    void mouseMoveEvent(QMouseEvent* event) override;
    void mouseReleaseEvent(QMouseEvent* /*event*/) override {}
    void changeEvent(QEvent* event) override;

private:
    void place();
    QTransform fromScene() const;
    QPixmap paintedDrawing() const;
    void paintMarks(QPainter& painter) const;

    GraphCanvas& canvas_;
    bool wanted_ = true;
    std::weak_ptr<const DrawingIndex> painted_;
    QPixmap drawing_, marked_;
};

}  // namespace fxlens
