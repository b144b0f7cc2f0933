#pragma once

#include <QWidget>

#include "core/gemm/protocol/GpuProtocol.h"

namespace fxlens {

/// The fused kernel's time beside its baselines, each with its spread.
class TimingBars : public QWidget {
    Q_OBJECT

public:
    void setTimings(std::vector<std::pair<std::string, gpu::Timing>> timings);

protected:
    void paintEvent(QPaintEvent* event) override;

private:
    std::vector<std::pair<std::string, gpu::Timing>> bars_;
};

}  // namespace fxlens
