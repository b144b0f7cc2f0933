#pragma once

#include <string>

namespace fxlens {

struct Cubin {
    std::string image;
    int registers = 0;  ///< At entry; `setmaxnreg` then moves them to the consumers.
    int spillBytes = 0;
    /// What the assembler said that makes the kernel slow; empty if nothing.
    std::string flaw;
    bool cached = false;
};

/// Needs the toolkit but no GPU. Throws NoGpu without the toolkit, and GpuError with the log.
Cubin compileCuda(const std::string& source, const std::string& architecture);

}  // namespace fxlens
