#pragma once

#include "core/gemm/problem/GemmProblem.h"

namespace fxlens {

/// The product as a kernel computes it. wgmma takes rows in steps of 64 but columns in steps of 8,
/// so tiles can fit M more closely if the operands are swapped and the product is transposed.
struct Orientation {
    Orientation(const GemmProblem& problem, bool swapped);

    const GemmOperand &a, &b;
    std::int64_t m, n;
};

/// As a kernel with swapped operands sees it.
Capture transposed(Capture capture);

/// The epilogue must be pointwise, and its full-size tensors must have 16 bits and suit TMA:
/// only those are turned round on their way through shared memory.
bool canSwapOperands(const GemmProblem& problem);

}  // namespace fxlens
