#pragma once

#include <string_view>

namespace fxlens {

/// The registers that a thread of `fused_gemm` needs, from the instructions of an sm_90a cubin.
/// After `setmaxnreg` no report of the assembler has that. 0 if the image has no such kernel.
int registersInCode(std::string_view image);

}  // namespace fxlens
