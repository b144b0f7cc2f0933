#pragma once

#include <span>

#include "core/gemm/problem/Assembly.h"
#include "core/gemm/problem/Epilogue.h"
#include "core/gemm/problem/StridedView.h"

namespace fxlens {

/// A matrix of the product, as `batch` x `rows` x K, where rows is M for A and N for B.
struct GemmOperand {
    StridedView view;
    bool kMajor = true;  ///< Consecutive elements run along K; else along the rows.

    /// Makes the stride of a dimension of size 1, which means nothing, one that TMA accepts.
    static GemmOperand of(StridedView view);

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

/// The float32 factors of an fp8 operand. The main loop applies those of blocks, and the epilogue
/// any others, as captures.
struct Scales {
    StridedView view;       ///< For blocks, by rows and then by steps of K.
    std::int64_t rows = 1;  ///< That share a scale; 0 for all.
    bool inBlocks = false;
};

/// Runs of A's rows, each of which has its own matrix in the batch of B.
struct Groups {
    StridedView offsets;  ///< int32: where each ends. A kernel reads them on the device.
    Extents rows;         ///< Of each, as a kernel is tuned and timed. See Routing.h.
};

/// The most columns that a tile can combine: the widest has no more.
constexpr std::int64_t kWidestGroup = 256;
/// The rows that a warp holds.
constexpr std::int64_t kWarpRows = 16;
/// The columns in which TMA moves the epilogue's tensors.
constexpr std::int64_t kChunkColumns = 64;

/// bfloat16, float16 or float32.
bool isFloatType(DType dtype);
/// Whether a kernel can read it and compute with it.
bool isKernelType(DType dtype);
/// An integer of more than a byte. A kernel reads it as an integer, and not as a float.
bool isWideInteger(DType dtype);
/// The columns at a multiple of which a tile must start to hold groups of this width.
std::int64_t spanOf(std::int64_t width);
/// The number that the CUDA sources know such a dtype by.
int kernelTypeCode(DType dtype);

struct GemmProblem;

/// A tensor that the epilogue reads besides the product. A bias is one.
struct Capture {
    /// Five dimensions: the batch, two that make up M, and two that make up N / width. The first of
    /// each two is 1 unless the tensor repeats, as the gate of each sequence in a batch does.
    StridedView view;
    std::int64_t width = 1;  ///< How many neighbouring columns share an element.

    /// Empty if two strides cannot describe the rows or the columns of `spread`.
    static std::optional<Capture> of(const StridedView& spread, const GemmProblem& problem,
                                     std::int64_t width);
    /// How many consecutive elements, up to 8, one aligned access can take.
    std::int64_t accessWidth() const;
    /// It varies from row to row and from column to column.
    bool isFull() const { return view.stride[2] != 0 && view.stride[4] != 0; }
    /// Its rows or its columns come round again, as RoPE's tables do for each sequence and head.
    bool repeats() const { return view.shape[1] > 1 || view.shape[3] > 1; }
    bool operator==(const Capture&) const = default;
};

/// What one flex_gemm node computes: A @ B, then a program on each pair of neighbouring columns.
///
/// Columns that lie further apart meet in one of two ways. If B is in parts, as gate and up are,
/// the program sees the same pair of each part's product. If each head is in sections, as RoPE's
/// halves are, it sees the same pair of each section.
struct GemmProblem {
    /// A tensor whose elements each stand for `width` neighbouring columns of the product.
    struct ColumnGroup {
        /// Its values at both columns of a pair, for each of its sections. If the width is even,
        /// the two are the same.
        std::vector<ScalarProgram::Id> sides;
        std::int64_t width = 1;

        std::size_t sections() const { return sides.size() / 2; }
    };
    struct Output {
        ColumnGroup value;
        DType dtype;
        /// In memory it follows the product's order of elements, however the body permutes it,
        /// unless it has `reorderings`.
        Extents shape, stride;
        /// Each `period` columns are stored this many times, side by side: once from each section
        /// of the value, as for a `cat`, or else all alike, as for a head that several queries use.
        std::int64_t copies = 1, period = 0;
        std::int64_t height = 1;          ///< An element stands for this many rows.
        DType storedAs = DType::Float32;  ///< It is `dtype`, unless the last step was a bit cast.
        /// Each moves element i of a row-major tensor of its shape to where its strides say.
        std::vector<StridedView> reorderings;
        bool padded = false;  ///< Those leave gaps, which are zeros.
        NodeId node = NodeId::None;
        bool isResult = true;  ///< Else it is there for the passes alone.
        bool late = false;     ///< A pass stores it, and not the first kernel.
        bool folds = false;    ///< Its value is a reduction, which the store itself computes.
    };
    struct Pass {
        std::size_t output;
        bool clears = false;  ///< It only fills it with zeros.
    };

    NodeId node = NodeId::None;
    NodeId gemm = NodeId::None;  ///< In the node's body.
    std::string name;
    std::string op;  ///< "addmm"
    /// Of the product, as a GEMM without an epilogue stores it. It is never fp8.
    DType dtype = DType::BFloat16;
    std::int64_t batch = 1, m = 0, n = 0, k = 0;  ///< Each part of B has `n` columns.
    /// The kernel takes M, and the periods of its captures along M, with each launch.
    bool runtimeM = false;
    GemmOperand a;
    std::vector<GemmOperand> b;     ///< Its parts, which have one layout. Mostly there is one.
    std::vector<Scales> scales;     ///< For fp8, those of A and of all of B.
    bool fastAccumulation = false;  ///< The tensor cores may sum all of K in fp8's 14 bits.
    std::optional<Groups> groups;
    /// If more than 1, the columns are heads of this many sections, each `sectionWidth` wide.
    std::int64_t sections = 1, sectionWidth = 0;
    ScalarProgram epilogue;
    std::vector<EpilogueInput> inputs;
    std::vector<Capture> captures;
    std::vector<Reduction> reductions;
    std::vector<Intrinsic> intrinsics;
    std::vector<Assembly> assemblies;
    std::vector<Output> outputs;  ///< The results come first.
    std::vector<Pass> passes;     ///< See Passes.h.
    /// The first of the outputs, one for each part, through which passes read the product.
    std::optional<std::size_t> productKeptIn;
    /// The fewest elements that a gather picks from. Made-up indices stay below it.
    std::optional<std::int64_t> leastGathered;
    std::string backend;  ///< The one that PyTorch was asked for. The kernel here is always ours.
    bool fastMath = false;

    std::int64_t parts() const { return std::ssize(b); }
    /// A has three dimensions.
    bool isBatched() const { return op.starts_with('b') || (op == "_grouped_mm" && !groups); }
    /// Of A. That of B differs only if both are fp8.
    DType operandType() const { return a.view.dtype; }
    bool hasBlockScales() const { return !scales.empty() && scales[0].inBlocks; }
    /// Each step's sums leave the tensor cores, to be added in float32.
    bool promotes() const { return !scales.empty() && !fastAccumulation; }
    /// K, with two fp8 counted as one. To a kernel they are a 16-bit element.
    std::int64_t depth() const { return scales.empty() ? k : k / 2; }
    /// Of one part's product.
    std::int64_t elements() const { return batch * m * n; }
    /// Of a row of the result in memory.
    std::int64_t columnsOf(const Output& output) const {
        return (n + output.value.width - 1) / output.value.width * output.copies;
    }
    std::int64_t elementsOf(const Output& output) const {
        return output.padded ? rowMajor(output.shape).elements()
                             : batch * m / output.height * columnsOf(output);
    }
    std::span<const Output> results() const;
    double flops() const;
    /// "bf16 addmm 4096x4096x4096"
    std::string summary() const;
    ScalarProgram::Id addInput(EpilogueInput input);
    /// Null unless the instruction is an input of this kind.
    const EpilogueInput* inputAt(ScalarProgram::Id id, EpilogueInput::Kind kind) const;
    /// Also those of a reduction or an intrinsic.
    std::vector<ScalarProgram::Id> operandsOf(ScalarProgram::Id id) const;
    /// Empty for a value that is a float.
    std::optional<DType> integerTypeOf(ScalarProgram::Id id) const;
    /// What the epilogue hands to the store: its value, or with `folds` what that is reduced from.
    std::vector<ScalarProgram::Id> computedFor(const Output& output) const;
    /// The reduction of an output that folds.
    const Reduction& foldOf(const Output& output) const;
    /// The most rows that a tile combines.
    std::int64_t tallestGroup() const;
    /// For each instruction of the epilogue, whether an output needs it.
    std::vector<bool> neededInstructions() const;
    /// No instruction has a jump or a pole, so every element must agree with a reference.
    bool isSmooth() const;
    /// The epilogue reduces along M, or repeats a capture along it, so tiles must start on fixed
    /// rows.
    bool combinesRows() const;
    /// Tiles must start and end on multiples of this many columns.
    std::int64_t widestGroup() const;
    /// It is a full matrix that TMA can read.
    bool isStageable(const Capture& capture) const;
    /// It has 16 bits, and each head reads the same columns of it, as of RoPE's cosines. A thread
    /// can hold its share of such a table, if tiles start on its period.
    bool isTable(const Capture& capture) const;
    /// Of the captures that TMA can read, for each element of the product.
    int stageableBytes() const;
    /// On Hopper. Any other output is stored straight from registers.
    bool storesThroughTma(const Output& output) const;
    /// What the main loop reads besides A and B: block scales, or offsets.
    std::vector<StridedView> auxiliaries() const;
    /// The operands of the product, the captures, and then the auxiliaries.
    std::vector<StridedView> viewsRead() const;
    /// The least that must cross the memory bus: each operand and each result once.
    double bytesMoved() const;
};

}  // namespace fxlens
