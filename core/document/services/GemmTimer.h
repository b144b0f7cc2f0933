#pragma once

#include "core/document/services/GemmRuns.h"

namespace fxlens {

/// Performs runs: first all the kernels, and then PyTorch's times for those that have a report. It
/// keeps the GPU worker and Python for the next ones. For one thread at a time.
class GemmTimer {
public:
    struct Status {
        std::string doing;
        std::size_t done = 0, total = 0;
        std::string noGpu;  ///< Why there is none, once the worker has said so.
    };
    /// Runs `record`, which may be null, on the document's thread.
    using Post = std::function<void(const Status& status, const std::function<void()>& record)>;

    /// Throws Cancelled.
    void perform(const std::vector<GemmRun>& runs, const ProfileSettings& settings,
                 const Post& post, const std::stop_token& stop);
    void release();

private:
    /// Returns the Report or the Failure, and passes the events before that to `listener`.
    gpu::Event timeKernels(const GemmRun& run, const ProfileSettings& settings,
                           const std::function<void(const gpu::Event&)>& listener,
                           const std::stop_token& stop);

    GpuClient client_;
    PyTorchTimer pyTorch_;
};

}  // namespace fxlens
