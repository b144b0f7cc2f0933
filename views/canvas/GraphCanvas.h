#pragma once

#include "core/document/DrawingService.h"
#include "views/canvas/DrawingPainter.h"
#include "views/canvas/ZoomView.h"
#include "views/common/LiveDocument.h"

namespace fxlens {

/// Shows the document's subgraph. Until a new layout arrives it keeps showing the last one.
class GraphCanvas : public ZoomView {
    Q_OBJECT

public:
    GraphCanvas(LiveDocument& document, Command layoutWorker);

    /// Null until the first layout of this subgraph is there.
    const std::shared_ptr<const DrawingIndex>& drawing() const { return drawing_; }
    const Marks& marks() const { return marks_; }
    bool isLayingOut() const { return layingOut_; }
    /// Gives up on dot, and draws what is left in plain rows.
    void cancelLayout();
    void colorBy(ColorBy by);
    const Coloring& coloring() const { return coloring_; }
    /// Marks the selected node's aliases, for as long as one of them is selected.
    void highlightAliases();
    /// The button that leads to the next match while that is out of view; or else empty.
    QRectF nextMatchHint() const;

signals:
    void layoutProgressed(double fraction);
    void layoutEnded(const QString& problem);

protected:
    void clicked(QPointF scene) override;
    void paintEvent(QPaintEvent* event) override;
    void mouseDoubleClickEvent(QMouseEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;
    bool viewportEvent(QEvent* event) override;

private:
    void hear(Document::Event event);
    void requestLayout(bool hurry = false);
    void adopt(std::shared_ptr<const DrawingIndex> drawing);
    QPointF shiftTo(const DrawingIndex& next) const;
    void lookAtStart();
    void bringFocusIntoView();
    void updateMarks();
    void updateMetadataMarks();
    QString nextMatchText() const;
    const Drawing::Box* boxAt(QPointF scene) const;

    LiveDocument& document_;
    std::shared_ptr<const DrawingIndex> drawing_;
    Marks marks_;
    Coloring coloring_;
    NodeId aliased_ = NodeId::None;
    NodeId focus_ = NodeId::None;  ///< Waits here for a layout that has it.
    DrawingService::Ticket ticket_ = 0;
    bool layingOut_ = false;
    DrawingService service_;
};

}  // namespace fxlens
