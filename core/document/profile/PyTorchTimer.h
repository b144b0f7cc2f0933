#pragma once

#include "core/document/profile/BaselineGraphs.h"
#include "core/document/profile/Baselines.h"
#include "core/recording/PythonServer.h"

namespace fxlens {

/// python3 on the worker's machine: the worker's command with that in the place of `fxlens-gpu`.
Command pythonBeside(Command worker);

/// Has the user's Python time regions. Its process is kept for the next one.
class PyTorchTimer {
public:
    struct Answer {
        PyTorchTimes times;
        bool isUnusable = false;  ///< This Python would fail on every region in the same way.
    };

    /// On the card of `beside`, and with its groups. Throws Cancelled and InputError.
    Answer time(const Command& python, const BaselineGraphs& graphs, const gpu::Report& beside,
                const std::stop_token& stop);
    void release() { server_ = {}; }

private:
    PythonServer server_;
};

}  // namespace fxlens
