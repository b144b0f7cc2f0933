#pragma once

#include <array>
#include <variant>

#include "kernels/generate/KernelConfig.h"

/// What a launch of `fused_gemm` needs, for the worker and for the host code of an exported kernel.
namespace fxlens {

/// The layout that the kernel reads: the operand's own, or that of its copy. Two fp8 count as one.
GemmOperand asRead(const GemmOperand& operand);

/// The fields of `Packing` in kernels/cuda/packing.cuh, after its pointers. The first counts the
/// copy's runs of 8 elements.
using Packing = std::array<std::int64_t, 7>;

Packing packingOf(const GemmOperand& operand);

/// One of the problem's tensors. It stands for the address of its first element.
struct TensorName {
    enum class Of : std::uint8_t { Operand, Output, Capture, Auxiliary };

    Of of;
    std::size_t index;  ///< Among those; A is 0, and the parts of B follow.
};

/// Eight bytes of a kernel's parameter.
using Word = std::variant<std::int64_t, TensorName>;

/// `Matrices` of kernels/cuda/mma_gemm.cuh, the first parameter of a kernel that is not Hopper's.
std::vector<Word> matricesParameter(const GemmProblem& problem);
/// `Tensors` of kernels/cuda/tensors.cuh. The last three words serve split K, and are 0.
std::vector<Word> tensorsParameter(const GemmProblem& problem);
/// The jobs of `config`, or with groups as many as any offsets can give.
std::int64_t mostJobsOf(const GemmProblem& problem, const KernelConfig& config);
std::int64_t blocksOf(const GemmProblem& problem, const KernelConfig& config, const Target& target);

/// How TMA cuts a three-dimensional tensor of 16-bit elements into boxes that are 64 wide.
struct TensorBoxes : TensorName {
    std::array<std::int64_t, 3> sizes;    ///< Innermost first.
    std::array<std::int64_t, 2> strides;  ///< Of the outer two, in elements.
    int lines;
    /// L2 fetches 256 bytes at a time, and not 128. It pays only if rows start on cache lines.
    bool widePieces;
};

/// The fields of `Maps` in kernels/cuda/hopper_epilogue.cuh, with a gap for each that is unused.
std::vector<std::optional<TensorBoxes>> tensorBoxes(const GemmProblem& problem,
                                                    const KernelConfig& config);

/// Through which the blocks that share K meet. The counters follow the sums, and start as zeros.
struct SplitMemory {
    std::size_t sumBytes = 0, counterBytes = 0;
};

SplitMemory splitMemoryOf(const GemmProblem& problem, const KernelConfig& config);

}  // namespace fxlens
