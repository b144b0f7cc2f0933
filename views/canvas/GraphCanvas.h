#pragma once

#include <QVariantAnimation>

#include "core/document/services/DrawingService.h"
#include "views/canvas/Export.h"
#include "views/canvas/Overlays.h"
#include "views/canvas/ZoomView.h"
#include "views/common/BackgroundJobs.h"
#include "views/common/LiveDocument.h"

namespace fxlens {

class Minimap;

/// Shows the document's subgraph. Until a new layout arrives it keeps showing the last one.
/// Whatever the document points to is made visible, by unfolding the groups around it.
class GraphCanvas : public ZoomView {
    Q_OBJECT

public:
    GraphCanvas(LiveDocument& document, Command layoutWorker);

    /// Null until the first layout of this subgraph is there.
    const std::shared_ptr<const DrawingIndex>& drawing() const { return drawing_; }
    const Marks& marks() const { return marks_; }
    /// What is shown, for exporting. There must be a drawing.
    Picture picture() const;
    bool isLayingOut() const { return layingOut_; }
    /// Gives up on dot.
    void cancelLayout();
    /// Lays out with no regard for where things stood.
    void tidyUp();

    void colorBy(ColorBy by);
    const Coloring& coloring() const { return coloring_; }
    /// Marks the selected node's aliases, for as long as one of them is selected.
    void highlightAliases();
    /// Outlines these nodes, each with its few words, in place of those blamed before.
    void blame(std::map<NodeId, QString> labels);
    /// Outlines the nodes of a kernel, in place of those of the one before.
    void markKernel(const std::vector<NodeId>& nodes);
    /// The button that leads to the next match while that is out of view; or else empty.
    QRectF nextMatchHint() const;
    void offerNextMatch(bool offered);
    /// Outlines the nodes that one kernel would compute, in place of those before.
    void markRegion(std::vector<NodeId> nodes);

    const View& view() const { return view_; }
    void setOpen(const std::string& group, bool open);
    /// The group around the selection, or else the one in the middle of the view.
    void foldHere();
    void unfoldHere();
    void setFolding(Folding::Start start);
    /// Around the selection; paths lead to the node selected before it. Asking for the neighbours
    /// again reaches further. False if the nodes for it are not selected.
    bool filter(Filter::Kind kind);
    void setParametersInlined(bool inlined);
    void setBookkeepingHidden(bool hidden);
    /// It holds for each graph whose kernels' nodes are known.
    void setGroupedByKernel(bool on);
    /// The graph before the last step, beside the graph after it.
    void setSideBySide(bool on);
    void setAnimated(bool animated) { animated_ = animated; }
    bool isMoving() const { return !motion_.isOver(); }
    Minimap& minimap() { return *minimap_; }

signals:
    void layoutProgressed(double fraction);
    void layoutEnded(const QString& problem);
    void sideBySideChanged(bool on);
    /// The mouse's back or forward button was pressed.
    void travelRequested(bool forward);
    /// A stub is about to lead away from the selection, which is a place to come back to.
    void leavingPlace();
    void menuRequested(QPoint globalPlace);

protected:
    void clicked(QPointF place, Qt::KeyboardModifiers modifiers) override;
    void paintEvent(QPaintEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void mouseDoubleClickEvent(QMouseEvent* event) override;
    void contextMenuEvent(QContextMenuEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;
    bool viewportEvent(QEvent* event) override;

private:
    using Box = Drawing::Box;  // and not QFrame's

    // GraphCanvas.cpp: following the document.
    void hear(Document::Event event);
    void followFocus();
    /// Asks for these nodes to be drawn. Returns whether that takes a new layout.
    bool uncover(const std::vector<NodeId>& nodes);
    void requestLayout(DrawingService::LayoutMode mode = DrawingService::LayoutMode::Usual);
    void adopt(std::shared_ptr<const DrawingIndex> drawing);
    void findKernelGroups();
    void saveFolding();
    void markMatches(std::vector<NodeId> anchors);
    void updateMarks();
    void updateMetadataMarks();

    // GraphCanvasCamera.cpp: where to look.
    std::optional<QPointF> shiftTo(const DrawingIndex& next) const;
    void lookAtStart();
    void bringFocusIntoView();
    void glideToFocus();
    void animateFrom(std::shared_ptr<const DrawingIndex> before, QPointF from, QPointF shift);

    // GraphCanvasEvents.cpp: painting, mouse and keys.
    std::vector<Chip> chips();
    std::optional<Chip> nextMatchChip() const;
    const Drawing::Box* boxAt(QPointF place) const;
    void offerEnds(const Drawing::Box& stub, QPoint place);
    QString tipFor(const Drawing::Box& box) const;

    LiveDocument& document_;
    std::shared_ptr<const DrawingIndex> drawing_;
    View view_;
    Folding unfiltered_;  ///< To come back to, while there is a filter.
    Marks marks_;
    Coloring coloring_;
    NodeId aliased_ = NodeId::None;
    NodeId focus_ = NodeId::None;  ///< Waits here for a layout that has it.
    NodeId selectedBefore_ = NodeId::None;
    std::string toggled_;  ///< The group that keeps its place in the next layout.
    /// The groups that typing in the search box has unfolded, and that the next key folds again.
    std::vector<std::string> openedBySearch_;

    bool layingOut_ = false, searching_ = false, startOver_ = false, animated_ = true;
    bool matchesKnown_ = false, groupedByKernel_ = false, offersNextMatch_ = true;
    bool clickWasUsed_ = false;  ///< So that a double click does not act twice.
    Motion motion_;
    QVariantAnimation clock_;
    Minimap* minimap_;
    DrawingService service_;
    BackgroundJobs jobs_;
};

}  // namespace fxlens
