#pragma once

#include "core/gemm/protocol/GpuProtocol.h"
#include "kernels/generate/Candidates.h"
#include "kernels/profile/Compiling.h"
#include "kernels/profile/Workload.h"

namespace fxlens {

struct ProfileOptions {
    bool tune = false;
    bool portable = false;  ///< See Target.
    bool timeline = false;  ///< Also run a build with timers, once the plain one is timed.
    /// Called as late as can be, so that the inputs may be read while the kernels compile.
    std::function<const GivenMemory&()> given = []() -> const GivenMemory& {
        static const GivenMemory kNone;
        return kNone;
    };
    bool wantResults = false;
    /// Hears Stage and Source events.
    std::function<void(const gpu::Event&)> listener = [](const gpu::Event&) {};
};

struct Profile {
    gpu::Report report;
    std::vector<HostTensor> results;
};

/// The first visible card, with what has been measured of it. Throws NoGpu.
class Profiler {
public:
    /// Compiles, checks and times. A kernel that fails its check gets no time. Throws GpuError.
    Profile profile(const GemmProblem& problem, const ProfileOptions& options);

private:
    Profile profileWith(const GemmProblem& problem, const ProfileOptions& options, MathMode mode);

    Gpu gpu_;
    std::map<DType, gpu::Ceilings> ceilings_;
    Compiling unneeded_;  ///< Kept so that no timing waits for them.
};

}  // namespace fxlens
