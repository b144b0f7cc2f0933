#include "views/canvas/GraphCanvas.h"

#include <QHelpEvent>
#include <QPainter>
#include <QToolTip>
#include <algorithm>
#include <utility>

#include "core/base/Strings.h"
#include "core/meta/Queries.h"
#include "core/meta/Staleness.h"
#include "core/text/ReadablePrinter.h"
#include "views/canvas/Overlays.h"
#include "views/common/Text.h"

namespace fxlens {
namespace {

constexpr double kReadableZoom = 0.7;

Rect toRect(const QRectF& rect) { return {rect.x(), rect.y(), rect.width(), rect.height()}; }

std::vector<NodeId> sorted(std::vector<NodeId> nodes) {
    std::ranges::sort(nodes);
    return nodes;
}

}  // namespace

GraphCanvas::GraphCanvas(LiveDocument& document, Command layoutWorker)
    : document_(document),
      service_(std::move(layoutWorker),
               {[this](DrawingService::Ticket ticket, double fraction) {
                    QMetaObject::invokeMethod(this, [this, ticket, fraction] {
                        if (ticket == ticket_) emit layoutProgressed(fraction);
                    });
                },
                [this](DrawingService::Ticket ticket, std::shared_ptr<const DrawingIndex> drawing) {
                    QMetaObject::invokeMethod(this, [this, ticket, drawn = std::move(drawing)] {
                        if (ticket == ticket_) adopt(drawn);
                    });
                }}) {
    setAccessibleName("Graph");
    connect(&document, &LiveDocument::changed, this, &GraphCanvas::hear);
}

void GraphCanvas::cancelLayout() {
    if (layingOut_) requestLayout(true);
}

void GraphCanvas::colorBy(ColorBy by) {
    coloring_.by = by;
    updateMetadataMarks();
    viewport()->update();
}

void GraphCanvas::highlightAliases() {
    aliased_ = marks_.aliases.empty() ? document_.selection() : NodeId::None;
    updateMarks();
}

QRectF GraphCanvas::nextMatchHint() const {
    const QString text = nextMatchText();
    return text.isEmpty() ? QRectF() : hintRect(viewport()->rect(), text);
}

QString GraphCanvas::nextMatchText() const {
    const Drawing::Box* box =
        drawing_ && !layingOut_ ? drawing_->boxOf(marks_.pendingAnchor) : nullptr;
    if (!box) return {};
    const QRectF seen = visibleScene(), rect = toQt(box->rect).adjusted(0, 0, 0, 14);
    if (seen.contains(rect)) return {};
    const char* arrow = rect.bottom() > seen.bottom() ? "↓"
                        : rect.top() < seen.top()     ? "↑"
                        : rect.left() < seen.left()   ? "←"
                                                      : "→";
    return QString("%1 next: %2").arg(arrow, marks_.pendingRule);
}

void GraphCanvas::hear(Document::Event event) {
    switch (event) {
        case Document::Event::Graph:
            service_.forgetGraph();
            aliased_ = NodeId::None;
            [[fallthrough]];
        case Document::Event::Subgraph:
            drawing_.reset();
            focus_ = NodeId::None;
            [[fallthrough]];
        case Document::Event::State:
            requestLayout();
            updateMetadataMarks();
            break;
        case Document::Event::Selection: break;
        case Document::Event::Focus:
            focus_ = document_.focus();
            if (!layingOut_) bringFocusIntoView();
    }
    updateMarks();
}

void GraphCanvas::requestLayout(bool hurry) {
    layingOut_ = !document_.isEmpty();
    ticket_ = layingOut_ ? service_.request(document_.history(), document_.subgraph(), hurry) : 0;
    if (!layingOut_) emit layoutEnded({});
}

void GraphCanvas::adopt(std::shared_ptr<const DrawingIndex> drawing) {
    const bool first = !drawing_;
    const QPointF shift = first ? QPointF() : shiftTo(*drawing);
    drawing_ = std::move(drawing);
    layingOut_ = false;
    setScene(toQt(drawing_->drawing().bounds));
    if (first)
        lookAtStart();
    else
        lookAt(center() + shift, zoom());
    bringFocusIntoView();
    emit layoutEnded(toQt(drawing_->drawing().problem));
}

/// How far the node that the eye is on has moved: the selection, the focus, or the most central.
QPointF GraphCanvas::shiftTo(const DrawingIndex& next) const {
    std::vector<const Drawing::Box*> visible = drawing_->boxesIn(toRect(visibleScene()));
    std::ranges::sort(visible, {}, [this](const Drawing::Box* box) {
        return std::tuple(box->node != marks_.selection, box->node != focus_,
                          (toQt(box->rect).center() - center()).manhattanLength());
    });
    for (const Drawing::Box* box : visible)
        if (const Drawing::Box* moved = next.boxOf(box->node);
            moved && box->kind != Drawing::Box::Kind::Stub)
            return toQt(moved->rect).center() - toQt(box->rect).center();
    return {};
}

/// All of a graph that is readable so; else its top.
void GraphCanvas::lookAtStart() {
    fit();
    if (zoom() >= kReadableZoom) return;
    const Rect& bounds = drawing_->drawing().bounds;
    const double height = viewport()->height();
    QRectF top;
    for (const Drawing::Box* box : drawing_->boxesIn({0, 0, bounds.width, height}))
        top |= toQt(box->rect);
    const double zoom = std::clamp(viewport()->width() / (top.width() + 40), kReadableZoom, 1.0);
    lookAt({top.center().x(), height / 2 / zoom}, zoom);
}

void GraphCanvas::bringFocusIntoView() {
    const Drawing::Box* box =
        drawing_ ? drawing_->boxOf(std::exchange(focus_, NodeId::None)) : nullptr;
    if (!box) return;
    const QRectF surroundings = toQt(box->rect).adjusted(-20, -90, 20, 70);
    if (zoom() < 0.4)
        lookAt(surroundings.center(), 1);
    else if (!visibleScene().contains(surroundings))
        lookAt(surroundings.center(), zoom());
}

void GraphCanvas::updateMetadataMarks() {
    marks_.failing.clear();
    marks_.stale.clear();
    if (document_.isEmpty()) return;
    const Graph& graph = document_.graph();
    const Metadata& metadata = document_.shown().metadata();
    coloring_ = coloring_.by == ColorBy::Saving
                    ? savingsOf(document_.shown())
                    : coloringOf(graph, metadata, document_.subgraph(), coloring_.by);
    for (const NodeId id : sorted(graph.nodes(document_.subgraph()))) {
        if (!metadata[id].error.empty()) marks_.failing.push_back(id);
        if (!disagreement(graph, metadata, id).empty()) marks_.stale.push_back(id);
    }
}

void GraphCanvas::updateMarks() {
    marks_ = {.failing = std::move(marks_.failing),
              .stale = std::move(marks_.stale),
              .coloring = &coloring_};
    if (!document_.isEmpty()) {
        marks_.selection = document_.selection();
        marks_.found = sorted(document_.found());
        marks_.aliases =
            sorted(aliasesOf(document_.graph(), document_.shown().metadata(), aliased_));
        if (!std::ranges::binary_search(marks_.aliases, marks_.selection)) {
            aliased_ = NodeId::None;
            marks_.aliases.clear();
        }
        marks_.change = changeOf(document_.history().step(document_.history().current()));
        if (const Step* pending = document_.pending()) {
            marks_.pending = sorted(pending->cause.matched);
            marks_.pendingAnchor = pending->cause.anchor;
            marks_.pendingRule = toQt(pending->cause.rule.text());
        }
    }
    viewport()->update();
}

const Drawing::Box* GraphCanvas::boxAt(QPointF scene) const {
    return drawing_ ? drawing_->boxAt({scene.x(), scene.y()}) : nullptr;
}

void GraphCanvas::clicked(QPointF scene) {
    if (nextMatchHint().contains(toView(scene))) return document_.revealPending();
    const Drawing::Box* box = boxAt(scene);
    if (box && box->farEnds.size() == 1) return document_.reveal(box->farEnds[0]);
    // A stub for several edges selects its owner, whose inputs and users the inspector lists.
    document_.select(box ? box->node : NodeId::None);
}

void GraphCanvas::paintEvent(QPaintEvent* /*event*/) {
    const Theme theme = Theme::of(palette());
    QPainter painter(viewport());
    painter.fillRect(viewport()->rect(), theme.background);
    if (!drawing_) {
        painter.setPen(theme.faint);
        painter.drawText(viewport()->rect(), Qt::AlignCenter, layingOut_ ? "Laying out…" : "");
        return;
    }
    painter.translate(toView({0, 0}).toPoint());  // whole pixels keep text sharp
    painter.scale(zoom(), zoom());
    paintDrawing(painter, *drawing_, toRect(visibleScene()), zoom(), theme, marks_);
    painter.resetTransform();
    paintLegend(painter, theme, coloring_);
    paintHint(painter, theme, nextMatchHint(), nextMatchText());
}

void GraphCanvas::mouseDoubleClickEvent(QMouseEvent* event) {
    const Drawing::Box* box = boxAt(toScene(event->position()));
    if (box && box->kind != Drawing::Box::Kind::Stub && document_.enter(box->node)) return;
    if (zoom() < kReadableZoom) lookAt(toScene(event->position()), 1);
}

void GraphCanvas::keyPressEvent(QKeyEvent* event) {
    using Direction = Document::Direction;
    if (document_.isEmpty()) return;
    switch (event->key()) {
        case Qt::Key_Up: return document_.walk(Direction::Input);
        case Qt::Key_Down: return document_.walk(Direction::User);
        case Qt::Key_Left: return document_.walk(Direction::PreviousSibling);
        case Qt::Key_Right: return document_.walk(Direction::NextSibling);
        case Qt::Key_Home: return document_.reveal(document_.graph().first(document_.subgraph()));
        case Qt::Key_End: return document_.reveal(document_.graph().last(document_.subgraph()));
        case Qt::Key_Backspace: return document_.leaveSubgraph();
        case Qt::Key_Return:
        case Qt::Key_Enter: document_.enter(document_.selection()); return;
        default: ZoomView::keyPressEvent(event);
    }
}

bool GraphCanvas::viewportEvent(QEvent* event) {
    if (event->type() != QEvent::ToolTip) return ZoomView::viewportEvent(event);
    const auto* help = static_cast<QHelpEvent*>(event);
    std::string text;
    if (const Drawing::Box* box = boxAt(toScene(help->pos()))) {
        const Graph& graph = document_.graph();
        text = box->kind == Drawing::Box::Kind::Stub
                   ? joined(box->farEnds, ", ", [&](NodeId id) { return graph[id].name; })
                   : printStatement(graph, box->node);
    }
    QToolTip::showText(help->globalPos(), plainTip(toQt(abbreviated(text, 600))), viewport());
    return true;
}

}  // namespace fxlens
