#pragma once

#include "core/gemm/problem/Assembly.h"

namespace fxlens {

/// The device function `assembly_NUMBER(result, operands...)`, on the bits of its registers.
/// Conversions that only Blackwell has are written out in older instructions.
std::string assemblySource(const Assembly& assembly, std::size_t number);
/// A kernel that only calls it, to see whether it assembles.
std::string assemblyTrialSource(const Assembly& assembly);

}  // namespace fxlens
