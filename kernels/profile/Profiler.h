#pragma once

#include "core/io/GpuProtocol.h"
#include "kernels/generate/Candidates.h"
#include "kernels/generate/KernelSource.h"
#include "kernels/profile/Workload.h"
#include "kernels/runtime/Nvrtc.h"

namespace fxlens {

struct ProfileOptions {
    bool tune = false;
    bool portable = false;  ///< See Target.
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
};

struct CompiledKernel {
    KernelConfig config;
    std::string source;
    Cubin cubin;
};

/// The first of the candidates that compiles without a flaw, or else the first.
CompiledKernel compileDefault(const GemmProblem& problem, const Target& target, MathMode mode);

}  // namespace fxlens
