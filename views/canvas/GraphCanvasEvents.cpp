#include <QHelpEvent>
#include <QMenu>
#include <QPainter>
#include <QToolTip>
#include <cmath>
#include <span>
#include <utility>

#include "core/base/Strings.h"
#include "core/ir/print/ReadablePrinter.h"
#include "views/canvas/DrawingPainter.h"
#include "views/canvas/GraphCanvas.h"
#include "views/common/Text.h"

namespace fxlens {
namespace {

using Box = Drawing::Box;

constexpr double kMargin = 8;
constexpr std::size_t kMaxEndsListed = 40;

std::span<const NodeId> firstEnds(const Box& stub) {
    return std::span(stub.farEnds).first(std::min(stub.farEnds.size(), kMaxEndsListed));
}

}  // namespace

QRectF GraphCanvas::nextMatchHint() const {
    const std::optional<Chip> chip = nextMatchChip();
    return chip ? chip->rect : QRectF();
}

std::optional<Chip> GraphCanvas::nextMatchChip() const {
    const Box* box = drawing_ && !layingOut_ ? drawing_->standIn(marks_.pendingAnchor) : nullptr;
    if (!box || !offersNextMatch_) return std::nullopt;
    const QRectF seen = visibleScene(), rect = toQt(box->rect).adjusted(0, 0, 0, 14);
    if (seen.contains(rect) && !box->isGroup()) return std::nullopt;
    const char* arrow = rect.bottom() > seen.bottom() ? "↓"
                        : rect.top() < seen.top()     ? "↑"
                        : rect.left() < seen.left()   ? "←"
                                                      : "→";
    return Chip(QString("%1 next: %2").arg(arrow, marks_.pendingRule.left(48)),
                {pane().center().x(), pane().bottom() - kMargin},
                Qt::AlignHCenter | Qt::AlignBottom, Theme::of(palette()).pending,
                [this] { document_.revealPending(); });
}

std::vector<Chip> GraphCanvas::chips() {
    std::vector<Chip> chips;
    if (!drawing_) return chips;
    const Theme theme = Theme::of(palette());
    double top = kMargin;
    if (isSplit()) {
        const bool stepped = document_.history().canUndo();
        const Cause& cause = document_.history().step(document_.history().current()).cause;
        const QString step =
            toQt(abbreviated((cause.rule.empty() ? cause.pass : cause.rule).text(), 32));
        chips.emplace_back(stepped ? "before " + step : "no step yet",
                           QPointF(pane().left() / 2, top), Qt::AlignHCenter, theme.faint);
        chips.emplace_back(stepped ? "after" : "as opened", QPointF(pane().center().x(), top),
                           Qt::AlignHCenter, theme.faint);
        top = chips.back().rect.bottom() + kMargin / 2;
    }
    if (view_.filter.kind != Filter::Kind::None) {
        chips.emplace_back(toQt(view_.filter.text(document_.graph())) + "  ×",
                           QPointF(kMargin, top), Qt::AlignLeft, theme.selection,
                           [this] { filter(Filter::Kind::None); });
        top = chips.back().rect.bottom() + kMargin / 2;
    }
    // The frames that we are in and whose headers have scrolled away. A click folds one.
    double left = kMargin;
    for (const Box* frame : drawing_->framesIn({center().x(), center().y(), 1, 1})) {
        if (frame->rect.y + kFrameHeaderHeight / 2 >= visibleScene().top()) break;
        chips.emplace_back("▾ " + toQt(frame->title), QPointF(left, top), Qt::AlignLeft, QColor(),
                           [this, key = frame->name] { setOpen(key, false); });
        left = chips.back().rect.right() + kMargin / 2;
    }
    if (std::optional<Chip> next = nextMatchChip()) chips.push_back(std::move(*next));
    return chips;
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
    const auto paintSide = [&](Scene::Side side, double shift) {
        painter.save();
        painter.translate(shift, 0);
        if (isSplit()) painter.setClipRect(pane());
        const QPointF origin = toView({0, 0}),
                      pixel(std::round(origin.x()), std::round(origin.y()));
        painter.translate(pixel);  // whole pixels keep text sharp
        painter.scale(zoom(), zoom());
        paintDrawing(painter, {*drawing_, theme, marks_, zoom(), side, motion_}, visibleScene());
        painter.restore();
    };
    if (isSplit()) {
        paintSide(Scene::Side::Before, -pane().left());
        paintSide(Scene::Side::After, 0);
        painter.fillRect(QRectF(pane().left() - 1, 0, 2, pane().height()), theme.wire);
    } else {
        paintSide(Scene::Side::Both, 0);
    }
    paintLegend(painter, theme, coloring_, viewport()->rect());
    for (const Chip& chip : chips()) chip.paint(painter, theme);
}

const Box* GraphCanvas::boxAt(QPointF place) const {
    const QPointF scene = toScene(place);
    return drawing_ ? drawing_->boxAt({scene.x(), scene.y()}) : nullptr;
}

void GraphCanvas::clicked(QPointF place, Qt::KeyboardModifiers modifiers) {
    clickWasUsed_ = true;
    for (const Chip& chip : chips())
        if (chip.action && chip.rect.contains(place)) return chip.action();
    const Box* box = boxAt(place);
    if (box && box->isGroup()) return setOpen(box->name, box->kind == Box::Kind::Folded);
    if (box && box->isStub()) return offerEnds(*box, viewport()->mapToGlobal(place.toPoint()));
    clickWasUsed_ = false;
    if (document_.isEmpty()) return;
    document_.select(box ? box->node : NodeId::None);
    if (box && (modifiers & Qt::ShiftModifier)) filter(Filter::Kind::Paths);
}

void GraphCanvas::offerEnds(const Box& stub, QPoint place) {
    const auto jump = [this, from = stub.node](NodeId end) {
        if (document_.isEmpty() || indexOf(end) >= document_.graph().idLimit()) return;
        if (from != NodeId::None) {
            document_.select(from);
            emit leavingPlace();
        }
        document_.reveal(end);
    };
    if (stub.farEnds.size() == 1) return jump(stub.farEnds[0]);
    auto* menu = new QMenu(this);
    menu->setAttribute(Qt::WA_DeleteOnClose);
    connect(&document_, &LiveDocument::changed, menu, &QWidget::close);
    for (const NodeId end : firstEnds(stub))
        menu->addAction(toQt(abbreviated(document_.graph()[end].name, 80)).replace("&", "&&"), this,
                        [jump, end] { jump(end); });
    if (const std::size_t more = stub.farEnds.size() - firstEnds(stub).size(); more > 0)
        menu->addAction(QString("and %1 more").arg(more))->setEnabled(false);
    menu->popup(place);
}

void GraphCanvas::mousePressEvent(QMouseEvent* event) {
    if (event->button() == Qt::BackButton || event->button() == Qt::ForwardButton)
        emit travelRequested(event->button() == Qt::ForwardButton);
    ZoomView::mousePressEvent(event);
}

void GraphCanvas::mouseMoveEvent(QMouseEvent* event) {
    ZoomView::mouseMoveEvent(event);
    if (event->buttons() != Qt::NoButton) return;
    const Box* box = boxAt(event->position());
    const bool button = (box && (box->isGroup() || box->isStub())) ||
                        std::ranges::any_of(chips(), [&](const Chip& chip) {
                            return chip.action && chip.rect.contains(event->position());
                        });
    viewport()->setCursor(button ? Qt::PointingHandCursor : Qt::ArrowCursor);
}

void GraphCanvas::mouseDoubleClickEvent(QMouseEvent* event) {
    if (event->button() != Qt::LeftButton) return mousePressEvent(event);
    if (std::exchange(clickWasUsed_, false)) return;
    const Box* box = boxAt(event->position());
    if (box && !box->isStub() && !box->isGroup() && document_.enter(box->node)) return;
    if (zoom() < 0.7) lookAt(toScene(event->position()), 1);
}

void GraphCanvas::contextMenuEvent(QContextMenuEvent* event) {
    if (document_.isEmpty()) return;
    const Box* box = event->reason() == QContextMenuEvent::Mouse ? boxAt(event->pos()) : nullptr;
    if (box && box->node != NodeId::None) document_.select(box->node);
    emit menuRequested(event->globalPos());
}

void GraphCanvas::keyPressEvent(QKeyEvent* event) {
    using Direction = Document::Direction;
    using Start = Folding::Start;
    if (document_.isEmpty()) return;
    if (event->modifiers() & (Qt::ControlModifier | Qt::AltModifier | Qt::MetaModifier))
        return ZoomView::keyPressEvent(event);
    const bool all = event->modifiers() & Qt::ShiftModifier;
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
        case Qt::Key_F: return all ? setFolding(Start::Folded) : foldHere();
        case Qt::Key_U: return all ? setFolding(Start::Unfolded) : unfoldHere();
        case Qt::Key_O: return setFolding(Start::Overview);
        case Qt::Key_N: filter(Filter::Kind::Neighbours); return;
        case Qt::Key_A: filter(Filter::Kind::Ancestors); return;
        case Qt::Key_D: filter(Filter::Kind::Descendants); return;
        case Qt::Key_P: filter(Filter::Kind::Paths); return;
        case Qt::Key_X: filter(Filter::Kind::None); return;
        case Qt::Key_B: return setSideBySide(!isSplit());
        default: ZoomView::keyPressEvent(event);
    }
}

QString GraphCanvas::tipFor(const Box& box) const {
    const Graph& graph = document_.graph();
    if (box.isStub())
        return toQt(
            abbreviated((box.kind == Box::Kind::InStub ? "From " : "To ") +
                            joined(firstEnds(box), ", ", [&](NodeId id) { return graph[id].name; }),
                        600));
    if (!box.isGroup()) return toQt(abbreviated(printStatement(graph, box.node), 600));
    const bool inferred = drawing_->drawing().groups[box.group].inferred;
    return toQt(abbreviated(box.name.substr(box.name.find('/') + 1), 600)).replace("/", " › ") +
           (inferred ? "\nThe file names no module here; this group is inferred." : "") +
           (box.kind == Box::Kind::Folded ? "\nClick to unfold." : "\nClick to fold.");
}

bool GraphCanvas::viewportEvent(QEvent* event) {
    if (event->type() != QEvent::ToolTip) return ZoomView::viewportEvent(event);
    const auto* help = static_cast<QHelpEvent*>(event);
    const Box* box = boxAt(help->pos());
    QToolTip::showText(help->globalPos(), box ? plainTip(tipFor(*box)) : QString(), viewport());
    return true;
}

}  // namespace fxlens
