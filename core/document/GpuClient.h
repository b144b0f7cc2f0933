#pragma once

#include <functional>

#include "core/io/GpuProtocol.h"
#include "core/process/ChildProcess.h"

namespace fxlens {

/// What is known of one flex_gemm node's latest profiling run.
struct ProfileState {
    bool running = false;
    std::string stage;
    std::string cuda;
    std::optional<gpu::Report> report;
    std::optional<gpu::Failure> failure;

    void hear(const gpu::Event& event);
};

/// Runs one request in a worker of its own, so that a faulted GPU context never meets the next.
/// `worker` starts fxlens-gpu, perhaps through a launcher. The last event is always a Report or a
/// Failure: a worker that dies, stays silent for `patience` or is cancelled gives the latter.
void runProfile(Command worker, const gpu::Request& request,
                const std::function<void(const gpu::Event&)>& listener, const std::stop_token& stop,
                std::chrono::milliseconds patience = std::chrono::minutes(2));

}  // namespace fxlens
