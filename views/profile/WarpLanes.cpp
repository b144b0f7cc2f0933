#include "views/profile/WarpLanes.h"

#include <QKeyEvent>
#include <QPainter>
#include <QToolTip>
#include <algorithm>
#include <cmath>
#include <set>

#include "views/common/Text.h"
#include "views/common/Theme.h"

namespace fxlens {
namespace {

using gpu::WarpPhase;
using Span = gpu::KernelTimeline::Span;

constexpr int kBarHeight = 20, kGap = 4, kSwatch = 10;
constexpr std::size_t kMostLanes = 4;
constexpr double kShortestView = 0.05, kLongestView = 1e7;

QColor colorOf(WarpPhase phase, const Theme& theme) {
    switch (phase) {
        case WarpPhase::Loading:
        case WarpPhase::WaitStage: return theme.colorOf(Family::Pointwise);
        case WarpPhase::Multiplying: return theme.colorOf(Family::Matmul);
        case WarpPhase::Epilogue: return theme.distinct(1);
        case WarpPhase::Trading: return theme.colorOf(Family::Reduction);
        case WarpPhase::WaitOperands: return theme.removed;
        case WarpPhase::StartUp: return theme.faint;
        default: return theme.wire;
    }
}

/// Waits are hatched, so that colour alone does not tell them from work.
void fill(QPainter& painter, const QRectF& box, WarpPhase phase, const Theme& theme) {
    const QColor color = colorOf(phase, theme);
    painter.fillRect(box, gpu::isWaiting(phase) ? theme.wash(color, 0.3F) : color);
    if (gpu::isWaiting(phase)) painter.fillRect(box, QBrush(color, Qt::BDiagPattern));
}

double waitedShareOf(const Span& span) {
    return span.end > span.start ? std::clamp(span.waited / (span.end - span.start), 0.0, 1.0) : 0;
}

/// 1, 2 or 5 times a power of ten.
double roundStep(double least) {
    const double power = std::pow(10, std::floor(std::log10(least)));
    return power * (least <= 2 * power ? 2 : least <= 5 * power ? 5 : 10);
}

}  // namespace

WarpLanes::WarpLanes() {
    setAccessibleName("Timeline of a block's warpgroups");
    setFocusPolicy(Qt::StrongFocus);
    QSizePolicy policy(QSizePolicy::Preferred, QSizePolicy::Minimum);
    policy.setHeightForWidth(true);
    setSizePolicy(policy);
    setTimeline(nullptr);
}

void WarpLanes::setTimeline(std::shared_ptr<const gpu::KernelTimeline> timeline) {
    if (timeline && timeline == timeline_) return;
    const bool fits = timeline && timeline->lanes.size() <= kMostLanes;
    timeline_ = fits ? std::move(timeline) : std::make_shared<gpu::KernelTimeline>();
    setHidden(timeline_->lanes.empty());
    showRange(0, timeline_->duration());
    updateGeometry();
}

QRectF WarpLanes::barOf(std::size_t lane) const {
    const int left = fontMetrics().horizontalAdvance("Consumer 0") + kGap;
    return QRect(left, static_cast<int>(lane) * (kBarHeight + kGap),
                 std::max(1, width() - left - 1), kBarHeight);
}

QPointF WarpLanes::placeOf(std::size_t lane, double microseconds) const {
    const QRectF bar = barOf(lane);
    return {bar.left() + (microseconds - start_) / length_ * bar.width(), bar.center().y()};
}

double WarpLanes::timeAt(double x) const {
    return start_ + (x - barOf(0).left()) / barOf(0).width() * length_;
}

QString WarpLanes::textAt(QPointF place) const {
    const double time = timeAt(place.x());
    for (std::size_t i = 0; i < timeline_->lanes.size(); ++i) {
        const auto& [name, spans] = timeline_->lanes[i];
        const auto span = std::ranges::find_if(
            spans, [&](const Span& each) { return each.start <= time && time < each.end; });
        if (!barOf(i).contains(place) || span == spans.end()) continue;
        const auto lasting = [](WarpPhase phase, double length) {
            return QString("%1 for %2 µs").arg(toQt(gpu::wordsFor(phase))).arg(length, 0, 'f', 2);
        };
        QString text = toQt(name) + ": " + lasting(span->phase, span->end - span->start);
        if (span->waited > 0)
            text += ", and within that " + lasting(gpu::waitWithin(span->phase), span->waited);
        return text;
    }
    return {};
}

std::vector<std::pair<WarpPhase, QRect>> WarpLanes::legendFor(int width) const {
    std::set<WarpPhase> phases;
    for (const auto& lane : timeline_->lanes)
        for (const Span& span : lane.spans) {
            phases.insert(span.phase);
            if (span.waited > 0) phases.insert(gpu::waitWithin(span.phase));
        }
    const int line = fontMetrics().height();
    QPoint at(0, static_cast<int>(barOf(timeline_->lanes.size()).top()) + line + kGap);
    std::vector<std::pair<WarpPhase, QRect>> legend;
    for (const WarpPhase phase : phases) {
        const int needed =
            kSwatch + kGap + fontMetrics().horizontalAdvance(toQt(gpu::wordsFor(phase)));
        if (at.x() > 0 && at.x() + needed > width) at = {0, at.y() + line};
        legend.emplace_back(phase, QRect(at, QSize(needed, line)));
        at.rx() += needed + 2 * kGap;
    }
    return legend;
}

int WarpLanes::heightForWidth(int width) const {
    const auto legend = legendFor(width);
    return legend.empty() ? 0 : legend.back().second.bottom() + 1;
}

void WarpLanes::paintAxis(QPainter& painter) const {
    const QRectF room = barOf(timeline_->lanes.size());
    const int line = fontMetrics().height();
    painter.drawText(QRectF(0, room.top(), room.left(), line), Qt::AlignLeft,
                     QString("Block %1").arg(timeline_->block));
    const double step = roundStep(length_ * 4 * line / room.width());
    for (int i = 0; i * step <= length_; ++i) {
        const double time = (std::ceil(start_ / step) + i) * step, x = placeOf(0, time).x();
        const QString text = QString::number(time) + (i == 0 ? " µs" : "");
        if (x + 2 + fontMetrics().horizontalAdvance(text) > width()) break;
        painter.drawLine(QLineF(x, room.top() - kGap, x, room.top() + kGap));
        painter.drawText(QRectF(x + 2, room.top(), width(), line), Qt::AlignLeft, text);
    }
}

void WarpLanes::paintEvent(QPaintEvent* /*event*/) {
    const Theme theme = Theme::of(palette());
    QPainter painter(this);
    painter.setPen(theme.faint);
    paintAxis(painter);
    painter.setPen(theme.text);
    for (const auto& [phase, room] : legendFor(width())) {
        fill(painter, QRect(room.left(), room.center().y() - kSwatch / 2 + 1, kSwatch, kSwatch),
             phase, theme);
        painter.drawText(room, Qt::AlignRight, toQt(gpu::wordsFor(phase)));
    }
    // A span may be narrower than a pixel, and should then colour it only in part.
    painter.setRenderHint(QPainter::Antialiasing);
    for (std::size_t i = 0; i < timeline_->lanes.size(); ++i) {
        const QRectF bar = barOf(i);
        painter.drawText(QRectF(0, bar.top(), bar.left(), bar.height()), Qt::AlignVCenter,
                         toQt(timeline_->lanes[i].name));
        painter.fillRect(bar, theme.background);
        for (const Span& span : timeline_->lanes[i].spans) {
            const double from = std::max(span.start, start_);
            const double to = std::min(span.end, start_ + length_);
            if (from >= to) continue;
            QRectF box(QPointF(placeOf(i, from).x(), bar.top()),
                       QPointF(placeOf(i, to).x(), bar.bottom()));
            fill(painter, box, span.phase, theme);
            box.setHeight(box.height() * waitedShareOf(span));
            if (!box.isEmpty()) fill(painter, box, gpu::waitWithin(span.phase), theme);
        }
    }
    if (!hasFocus()) return;
    painter.setPen(theme.selection);
    painter.drawRect(barOf(0).united(barOf(timeline_->lanes.size() - 1)).adjusted(0, 0.5, 0, 0));
}

void WarpLanes::showRange(double start, double length) {
    const double whole = std::clamp(timeline_->duration(), kShortestView, kLongestView);
    length_ = std::clamp(length, kShortestView, whole);
    start_ = std::clamp(start, 0.0, whole - length_);
    update();
}

void WarpLanes::zoom(double factor, double around) {
    const double length = std::max(length_ / factor, kShortestView);
    showRange(around - (around - start_) * length / length_, length);
}

bool WarpLanes::event(QEvent* event) {
    if (event->type() == QEvent::ToolTip) {
        const auto* help = static_cast<QHelpEvent*>(event);
        const QString text = textAt(help->pos());
        QToolTip::showText(help->globalPos(),
                           plainTip(text.isEmpty() ? "Zoom with a double click, + and -" : text),
                           this);
        return true;
    }
    return QWidget::event(event);
}

void WarpLanes::keyPressEvent(QKeyEvent* event) {
    switch (event->key()) {
        case Qt::Key_Plus:
        case Qt::Key_Equal: return zoom(2, start_ + length_ / 2);
        case Qt::Key_Minus: return zoom(0.5, start_ + length_ / 2);
        case Qt::Key_Left: return showRange(start_ - length_ / 4, length_);
        case Qt::Key_Right: return showRange(start_ + length_ / 4, length_);
        default: QWidget::keyPressEvent(event);
    }
}

void WarpLanes::wheelEvent(QWheelEvent* event) {
    if (!event->modifiers().testFlag(Qt::ControlModifier)) return event->ignore();
    zoom(std::exp2(event->angleDelta().y() / 240.0), timeAt(event->position().x()));
}

void WarpLanes::mousePressEvent(QMouseEvent* event) { grabbed_ = timeAt(event->position().x()); }

void WarpLanes::mouseMoveEvent(QMouseEvent* event) {
    showRange(start_ + grabbed_ - timeAt(event->position().x()), length_);
}

void WarpLanes::mouseDoubleClickEvent(QMouseEvent* event) {
    grabbed_ = timeAt(event->position().x());
    zoom(4, grabbed_);
}

}  // namespace fxlens
