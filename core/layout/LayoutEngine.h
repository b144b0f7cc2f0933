#pragma once

#include <memory>
#include <unordered_map>

#include "core/base/Progress.h"
#include "core/layout/Band.h"
#include "core/layout/Drawing.h"
#include "core/process/ChildProcess.h"

namespace fxlens {

/// Places a diagram, band by band. Graphviz can crash and cannot be interrupted, so dot runs in a
/// child process; if that fails, plain rows stand in and `Drawing::problem` says why.
/// Bands are cached by structure: equal layers look the same, and a step costs about one band.
class LayoutEngine {
public:
    /// `worker` is a command that runs `serveLayouts`.
    explicit LayoutEngine(Command worker,
                          std::chrono::milliseconds patience = std::chrono::seconds(5))
        : worker_(std::move(worker)), patience_(patience) {}

    /// Throws Cancelled.
    Drawing layOut(Drawing diagram, const Progress& progress = {});

private:
    BandLayout layOutBand(const Band& band, std::string& problem, const std::stop_token& stop);

    Command worker_;
    std::chrono::milliseconds patience_;
    std::unique_ptr<ChildProcess> child_;
    std::unordered_map<std::string, BandLayout> cache_;
};

}  // namespace fxlens
