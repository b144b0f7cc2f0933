#pragma once

#include <array>

#include "core/ir/Graph.h"

namespace fxlens {

/// The operands of a _scaled_mm, A and then B.
struct Fp8Operands {
    std::array<DType, 2> dtypes{DType::Float8E4M3Fn, DType::Float8E4M3Fn};
    std::array<std::int64_t, 2> scaleRows{1, 1};  ///< As in `Scales`.
    bool inBlocks = false, fastAccumulation = false;

    bool operator==(const Fp8Operands&) const = default;
};

/// A fused GEMM as the user can edit it.
struct Experiment {
    std::int64_t batch = 1, m = 1, n = 1, k = 1;
    DType dtype = DType::BFloat16;  ///< Of the matrices; if they are fp8, of their product.
    bool batched = false;           ///< bmm rather than mm.
    bool aKMajor = true, bKMajor = true;
    bool widens = false;      ///< The product has out_dtype=float32.
    std::int64_t groups = 0;  ///< For _grouped_mm.
    std::optional<Fp8Operands> fp8;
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
