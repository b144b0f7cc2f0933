#pragma once

#include <string>

#include "kernels/generate/KernelConfig.h"

namespace fxlens {

struct Cubin {
    std::string image;
    int registers = 0;  ///< At entry; `setmaxnreg` then moves them to the consumers.
    int spillBytes = 0;
    bool serialised = false;  ///< Each wgmma waits for the one before.
    /// What the assembler said that makes the kernel slow; empty if nothing.
    std::string flaw;
    bool cached = false;
};

/// Reads the report of `ptxas -v`. The result has no image.
Cubin readAssemblerLog(std::string_view log);

// These need NVRTC but no GPU. They throw NoGpu unless there is one that knows the target.

/// "12.8"
std::string nvrtcVersionFor(const Target& target);
/// Throws GpuError with the log.
Cubin compileCuda(const std::string& source, const Target& target);

}  // namespace fxlens
