#include "app/window/ActivityBar.h"

#include <QHBoxLayout>
#include <QLabel>
#include <QProgressBar>
#include <QToolButton>

namespace fxlens {

ActivityBar::ActivityBar() : label_(new QLabel), bar_(new QProgressBar) {
    label_->setTextFormat(Qt::PlainText);
    bar_->setFixedSize(160, 12);
    bar_->setTextVisible(false);
    auto* cancel = new QToolButton;
    cancel->setText("Cancel");
    cancel->setFixedHeight(fontMetrics().height() + 2);
    connect(cancel, &QToolButton::clicked, this, &ActivityBar::cancelRequested);
    auto* layout = new QHBoxLayout(this);
    layout->setContentsMargins({});
    layout->addWidget(label_);
    layout->addWidget(bar_);
    layout->addWidget(cancel);

    delay_.setSingleShot(true);
    delay_.setInterval(150);
    connect(&delay_, &QTimer::timeout, this, &QWidget::show);
    hide();
}

void ActivityBar::progress(const QObject* worker, const QString& doing, double fraction) {
    if (activities_.empty()) delay_.start();
    activities_[worker] = {doing, fraction};
    showAny();
}

void ActivityBar::finish(const QObject* worker) {
    activities_.erase(worker);
    if (!activities_.empty()) return showAny();
    delay_.stop();
    hide();
}

void ActivityBar::showAny() {
    const auto& [doing, fraction] = activities_.begin()->second;
    label_->setText(doing);
    bar_->setRange(0, fraction < 0 ? 0 : 100);
    bar_->setValue(static_cast<int>(100 * fraction));
}

}  // namespace fxlens
