#include "views/profile/TimingBars.h"

#include <QPainter>

#include "views/common/Text.h"
#include "views/common/Theme.h"

namespace fxlens {
namespace {

constexpr int kBarHeight = 12;
constexpr int kRowGap = 8;

QString microseconds(double time) { return QString("%1 µs").arg(time, 0, 'f', 1); }

}  // namespace

void TimingBars::setTimings(std::vector<std::pair<std::string, gpu::Timing>> timings) {
    bars_ = std::move(timings);
    setFixedHeight(static_cast<int>(bars_.size()) *
                   (fontMetrics().height() + kBarHeight + kRowGap));
    QStringList lines;
    for (const auto& [label, timing] : bars_)
        lines << QString("%1: %2 (%3 to %4)")
                     .arg(toQt(label), microseconds(timing.median), microseconds(timing.fastest),
                          microseconds(timing.slowest));
    setAccessibleDescription(lines.join('\n'));
    setToolTip(plainTip(accessibleDescription()));
    update();
}

void TimingBars::paintEvent(QPaintEvent* /*event*/) {
    const Theme theme = Theme::of(palette());
    double longest = 1e-9;
    // One disturbed call must not shrink all the bars, so its whisker may run off the edge.
    for (const auto& [label, timing] : bars_)
        longest = std::max(longest, std::min(timing.slowest, 1.25 * timing.median));
    const double scale = (width() - 1) / longest;
    const int line = fontMetrics().height();

    QPainter painter(this);
    int top = 0;
    for (const auto& [label, timing] : bars_) {
        painter.setPen(palette().color(QPalette::WindowText));
        painter.drawText(QRect(0, top, width(), line), Qt::AlignLeft, toQt(label));
        painter.drawText(QRect(0, top, width(), line), Qt::AlignRight, microseconds(timing.median));
        const QRectF bar(0, top + line + 1, timing.median * scale, kBarHeight);
        painter.fillRect(bar, top == 0 ? theme.selection : theme.wire);
        painter.drawLine(QLineF(timing.fastest * scale, bar.center().y(), timing.slowest * scale,
                                bar.center().y()));
        top += line + kBarHeight + kRowGap;
    }
}

}  // namespace fxlens
