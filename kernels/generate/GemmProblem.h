#pragma once

#include "core/ops/ScalarProgram.h"
#include "kernels/generate/StridedView.h"

namespace fxlens {

/// A matrix of the product, as `batch` x `rows` x K, where rows is M for A and N for B.
struct GemmOperand {
    StridedView view;
    bool kMajor = true;  ///< Consecutive elements run along K; else along the rows.

    std::int64_t inner() const { return view.shape[kMajor ? 2 : 1]; }
    std::int64_t outer() const { return view.shape[kMajor ? 1 : 2]; }
    std::int64_t pitch() const { return view.stride[kMajor ? 1 : 2]; }
    std::int64_t batchStride() const { return view.stride[0]; }

    /// cuBLAS can read it in place.
    bool isDense() const;
    /// TMA can: it also needs every row to start on a multiple of 16 bytes.
    bool isAligned() const;
    /// The layout of a copy that is both.
    GemmOperand packed() const;
};

/// What one flex_gemm node computes: out[i] = epilogue(A @ B, captures), element by element.
struct GemmProblem {
    struct Output {
        ScalarProgram::Id value;
        DType dtype;
        Extents shape;  ///< Row-major, with batch * m * n elements.
    };

    NodeId node = NodeId::None;
    std::string name;
    std::string op;  ///< "addmm"
    DType dtype = DType::BFloat16;
    std::int64_t batch = 1, m = 0, n = 0, k = 0;
    GemmOperand a, b;
    /// Input 0 is the accumulator, and input i + 1 is captures[i].
    ScalarProgram epilogue;
    std::vector<StridedView> captures;  ///< Each as batch x m x n. A bias is one of them.
    std::vector<Output> outputs;
    bool fastMath = false;

    std::int64_t elements() const { return batch * m * n; }
    double flops() const { return 2.0 * static_cast<double>(elements()) * static_cast<double>(k); }
    /// "bf16 addmm 4096x4096x4096"
    std::string summary() const;
    /// For each instruction of the epilogue, whether an output needs it.
    std::vector<bool> neededInstructions() const;
    /// No instruction has a jump or a pole, so every element must agree with a reference.
    bool isSmooth() const;
};

}  // namespace fxlens
