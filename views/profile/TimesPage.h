#pragma once

#include <QScrollArea>

#include "core/document/profile/Baselines.h"

class QLabel;
class QPushButton;

namespace fxlens {

class LogPlot;
class TimingBars;
class WarpLanes;

/// Text from a file or a worker, wrapped, and never taken for markup.
QLabel* plainLabel(const char* objectName);

/// One report: its times beside the baselines and a pinned run, its timeline, its roofline and
/// the tuner's table.
class TimesPage : public QScrollArea {
    Q_OBJECT

public:
    TimesPage();
    void setReport(const std::optional<gpu::Report>& report, const Baselines& baselines);
    void setCanRun(bool canRun);

signals:
    void timelineRequested();

private:
    void refresh();

    std::optional<gpu::Report> report_, pinned_;
    Baselines baselines_;
    TimingBars* bars_;
    QPushButton* inside_;
    QPushButton* pin_;
    QLabel* bound_;
    WarpLanes* lanes_;
    QLabel* waves_;
    QLabel* details_;
    LogPlot* roofline_;
    QLabel* trials_;
};

}  // namespace fxlens
