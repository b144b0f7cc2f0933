#pragma once

#include <future>

#include "kernels/generate/KernelSource.h"
#include "kernels/runtime/Nvrtc.h"

namespace fxlens {

struct CompiledKernel {
    KernelConfig config;
    std::string source;
    Cubin cubin;
};

/// A serialised wgmma slows the whole main loop, so it is worse than any spill.
bool isLessFlawed(const Cubin& cubin, const Cubin& other);

/// Kernels on their way through the compiler. Dropping one waits for it.
using Compiling = std::vector<std::shared_future<CompiledKernel>>;

/// Throws InputError, which names the node, if the assembler refuses any inline assembly.
void requireAssembles(const GemmProblem& problem, const Target& target);

/// Starts a thread for each.
Compiling compileAll(const GemmProblem& problem, const Target& target,
                     const std::vector<KernelConfig>& configs, MathMode mode);

/// The first of the candidates that compiles without a flaw, or else the least flawed. Idle
/// cores compile stand-ins meanwhile; those that may still be compiling are left in `unneeded`.
CompiledKernel compileFirstSound(const GemmProblem& problem, const Target& target,
                                 const std::vector<KernelConfig>& candidates, MathMode mode,
                                 Compiling& unneeded);

/// The kernel that an untuned run would time.
CompiledKernel compileDefault(const GemmProblem& problem, const Target& target, MathMode mode);

}  // namespace fxlens
