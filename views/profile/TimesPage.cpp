#include "views/profile/TimesPage.h"

#include <fmt/format.h>

#include <QLabel>
#include <QPushButton>
#include <QVBoxLayout>

#include "views/common/Text.h"
#include "views/profile/LogPlot.h"
#include "views/profile/TimingBars.h"
#include "views/profile/WarpLanes.h"

namespace fxlens {
namespace {

QList<LogPlot::Series> rooflineOf(const gpu::Report& report) {
    const double intensity = report.flops / report.bytes;
    const double terabytes = report.ceilings.gigabytesPerSecond / 1e3,
                 peak = report.ceilings.tflops;
    const double ridge = peak / terabytes;
    const double left = std::min(intensity, ridge) / 3, right = std::max(intensity, ridge) * 3;
    return {{"Fused", {{intensity, report.tflops}}},
            {"Unfused", {{intensity, report.flops / report.unfused.median / 1e6}}},
            {toQt(fmt::format("Measured: {:.0f} TFLOP/s, {:.2f} TB/s", peak, terabytes)),
             {{left, left * terabytes}, {ridge, peak}, {right, peak}},
             false}};
}

}  // namespace

QLabel* plainLabel(const char* objectName) {
    auto* label = new QLabel;
    label->setObjectName(objectName);
    label->setTextFormat(Qt::PlainText);
    label->setWordWrap(true);
    label->setTextInteractionFlags(Qt::TextSelectableByMouse);
    label->setMinimumWidth(1);  // a long word must not widen the dock
    return label;
}

TimesPage::TimesPage()
    : bars_(new TimingBars),
      inside_(new QPushButton("Look Inside")),
      pin_(new QPushButton),
      bound_(plainLabel("profileBound")),
      lanes_(new WarpLanes),
      waves_(plainLabel("profileWaves")),
      details_(plainLabel("profileDetails")),
      roofline_(new LogPlot("FLOP for each byte that must move", "TFLOP/s")),
      trials_(plainLabel("profileTrials")) {
    inside_->setObjectName("profileInside");
    inside_->setToolTip("Profile again, and also run a build of the kernel that has timers");
    connect(inside_, &QPushButton::clicked, this, &TimesPage::timelineRequested);
    pin_->setObjectName("profilePin");
    pin_->setToolTip("Keep this run's time beside the next ones");
    connect(pin_, &QPushButton::clicked, this, [this] {
        pinned_ = pinned_ ? std::nullopt : report_;
        refresh();
    });
    auto* content = new QWidget;
    auto* layout = new QVBoxLayout(content);
    layout->addWidget(bars_);
    auto* buttons = new QHBoxLayout;
    buttons->addWidget(inside_);
    buttons->addStretch();
    buttons->addWidget(pin_);
    layout->addLayout(buttons);
    for (QWidget* widget :
         std::initializer_list<QWidget*>{bound_, lanes_, waves_, roofline_, details_, trials_})
        layout->addWidget(widget);
    layout->addStretch();
    setWidget(content);
    setWidgetResizable(true);
    setFrameShape(NoFrame);
    refresh();
}

void TimesPage::setReport(const std::optional<gpu::Report>& report, const Baselines& baselines) {
    report_ = report;
    baselines_ = baselines;
    refresh();
}

void TimesPage::setCanRun(bool canRun) { inside_->setEnabled(canRun); }

void TimesPage::refresh() {
    widget()->setVisible(report_.has_value());
    if (!report_) return;
    auto timings = report_->timings();
    auto place = timings.begin();
    for (const Way& way : otherWays(*report_, baselines_))
        if (way.source != Way::Source::Own)
            place = timings.emplace(place + 1, way.name, way.timing);
    if (pinned_) timings.emplace_back("Pinned: " + pinned_->problem, pinned_->fused);
    bars_->setTimings(std::move(timings));
    pin_->setText(pinned_ ? "Unpin" : "Pin as Baseline");
    const auto& timeline = report_->timeline;
    bound_->setText(timeline ? toQt(timeline->bound()) : "");
    waves_->setText(timeline ? toQt(timeline->details()) : "");
    for (QLabel* label : {bound_, waves_}) label->setHidden(label->text().isEmpty());
    lanes_->setTimeline(timeline);
    details_->setText(toQt(report_->details() + "\n" + methodOf(baselines_)).trimmed());
    roofline_->setSeries(rooflineOf(*report_));
    std::string trials = report_->trials.empty() ? "" : "The tuner tried:";
    for (const gpu::TuningResult& trial : report_->trials)
        trials += trial.rejected.empty()
                      ? fmt::format("\n{:.1f} µs\t{}{}", trial.microseconds, trial.config,
                                    gpu::flawNote(trial.flaw))
                      : fmt::format("\nwrong\t{}: {}", trial.config, trial.rejected);
    trials_->setText(toQt(trials));
}

}  // namespace fxlens
