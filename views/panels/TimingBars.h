#pragma once

#include <QWidget>

#include <array>

#include "core/io/GpuProtocol.h"

namespace fxlens {

/// The fused kernel's time beside its two baselines, each with its spread.
class TimingBars : public QWidget {
    Q_OBJECT

public:
    TimingBars();
    void setReport(const gpu::Report& report);

protected:
    void paintEvent(QPaintEvent* event) override;

private:
    std::array<std::pair<QString, gpu::Timing>, 3> bars_;
};

}  // namespace fxlens
