#pragma once

#include <string>
#include <vector>

namespace fxlens {

/// The only architecture that the kernel is written for.
inline constexpr const char* kArchitecture = "sm_90a";

struct Cubin {
    std::string image;
    int registers = 0;  ///< At entry; `setmaxnreg` then moves them to the consumers.
    int spillBytes = 0;
    /// What the assembler said that makes the kernel slow; empty if nothing.
    std::string flaw;
};

/// Needs the toolkit but no GPU. Throws NoGpu without the toolkit, and GpuError with the log.
Cubin compileCuda(const std::string& source);

/// Compiles side by side.
std::vector<Cubin> compileCuda(const std::vector<std::string>& sources);

}  // namespace fxlens
