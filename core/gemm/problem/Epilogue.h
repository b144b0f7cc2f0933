#pragma once

#include "core/ir/Graph.h"
#include "core/ops/ScalarProgram.h"

/// What an epilogue's program refers to besides float arithmetic.
namespace fxlens {

/// A value at both columns of a pair. Where its elements have an even width, the two are the same.
using ColumnPair = std::array<ScalarProgram::Id, 2>;

/// The rows and columns of the product that one element of a tensor stands for.
struct Block {
    std::int64_t height = 1, width = 1;

    bool operator==(const Block&) const = default;
};

/// Combines the elements in each block, and gives all of the block the result. The last block of a
/// row may reach past its end.
struct Reduction {
    enum class Kind : std::uint8_t { Sum, Max, Min, Product };

    Kind kind;
    ColumnPair operand;
    Block from, to;
    /// The first kernel computes it. Otherwise a pass does: see Passes.h.
    bool inTile = true;
    NodeId node = NodeId::None;
    /// The output through which it reaches the passes, if they read it.
    std::optional<std::size_t> keptIn;

    /// The primitive that combines two values.
    static std::string_view combinerOf(Kind kind) {
        constexpr std::array kNames{"add", "maximum", "minimum", "mul"};
        return kNames.at(static_cast<std::size_t>(kind));
    }
};

/// A step on integers or on bits, which a ScalarProgram's doubles cannot hold.
struct Intrinsic {
    /// One of kernels/cuda/integers.cuh, or else "constant" or "assembly".
    std::string_view function;
    DType dtype;  ///< Of the integer that it gives; else of the value that it reads or gives.
    std::vector<ScalarProgram::Id> operands;
    std::int64_t number = 0;  ///< The constant, or which assembly.

    bool givesInteger() const {
        return function != "to_float" && function != "from_bits" && function != "equal" &&
               function != "less";
    }
};

/// What an input of the epilogue's program stands for.
struct EpilogueInput {
    enum class Kind : std::uint8_t {
        Product,    ///< A @ b[index]
        Capture,    ///< captures[index]
        Reduction,  ///< reductions[index]
        Column,     ///< The column as an integer, modulo `index` unless that is 0.
        Intrinsic,  ///< intrinsics[index]
    };
    Kind kind;
    std::size_t index = 0;
    int side = 0;             ///< Which column of the pair.
    std::size_t section = 0;  ///< See GemmProblem::sections.
};

}  // namespace fxlens
