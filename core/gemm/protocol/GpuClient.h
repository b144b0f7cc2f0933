#pragma once

#include <functional>

#include "core/base/ChildProcess.h"
#include "core/gemm/protocol/GpuProtocol.h"

namespace fxlens {

/// What is known of one GEMM's latest profiling run.
struct ProfileState {
    bool running = false;
    bool edited = false;  ///< What was run is not what the graph says.
    std::string stage;
    std::string cuda;
    std::optional<gpu::Report> report;
    std::optional<gpu::Failure> failure;
    std::map<std::int64_t, gpu::Report> sweep;  ///< By M.

    void hear(const gpu::Event& event);
    void hearOfSweep(std::int64_t m, const gpu::Event& event);
};

/// Talks to fxlens-gpu, which may start through a launcher. The worker is kept for the next request
/// unless something went wrong in it, so that a faulted GPU context never meets another.
class GpuClient {
public:
    /// The last event is always a Report or a Failure: a worker that dies, stays silent for
    /// `timeout` or is cancelled gives the latter. A new worker may wait in a queue for any time,
    /// so its `timeout` starts with its first event. Until then, a Stage each second shows the
    /// wait.
    void profile(const Command& worker, const gpu::Request& request,
                 const std::function<void(const gpu::Event&)>& listener,
                 const std::stop_token& stop,
                 std::chrono::milliseconds timeout = std::chrono::minutes(2));
    void release() { child_.reset(); }

private:
    Command worker_;
    std::unique_ptr<ChildProcess> child_;
};

}  // namespace fxlens
