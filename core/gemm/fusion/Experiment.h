#pragma once

#include "core/ir/Graph.h"

namespace fxlens {

/// A fused GEMM as the user can edit it.
struct Experiment {
    std::int64_t batch = 1, m = 1, n = 1, k = 1;
    DType dtype = DType::BFloat16;
    bool batched = false;  ///< bmm rather than mm.
    bool aKMajor = true, bKMajor = true;
    bool fastMath = false;
    /// A lambda, or a `def epilogue`. Its first parameter is the product; each other one has a
    /// tensor such as `torch.randn(N, dtype=dtype)` as its default. B, M, N, K and dtype are
    /// defined.
    std::string epilogue;

    bool operator==(const Experiment&) const = default;
};

/// `isolated` has one flex_gemm, whose sizes are known. Throws InputError if it cannot be fused.
Experiment experimentOf(const Graph& isolated);

/// Traces the epilogue, which is never executed. Throws InputError for a line of it.
Graph graphOf(const Experiment& experiment);

}  // namespace fxlens
