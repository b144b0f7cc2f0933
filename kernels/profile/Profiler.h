#pragma once

#include "core/io/GpuProtocol.h"
#include "kernels/generate/KernelSource.h"
#include "kernels/profile/Workload.h"
#include "kernels/runtime/Nvrtc.h"

namespace fxlens {

struct ProfileOptions {
    bool tune = false;
    GivenMemory given;
    bool wantResults = false;
    /// Hears Stage and Source events.
    std::function<void(const gpu::Event&)> listener = [](const gpu::Event&) {};
};

struct Profile {
    gpu::Report report;
    std::vector<HostTensor> results;
};

/// Compiles, checks and times. A kernel that fails its check is never timed. Throws GpuError.
Profile profileGemm(Gpu& gpu, const GemmProblem& problem, const ProfileOptions& options);

struct CompiledKernel {
    KernelConfig config;
    std::string source;
    Cubin cubin;
};

/// The first of the configurations that compiles without a flaw, or else the first.
CompiledKernel compileDefault(const GemmProblem& problem, const std::vector<KernelConfig>& configs,
                              MathMode mode);

}  // namespace fxlens
