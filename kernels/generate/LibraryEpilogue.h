#pragma once

#include "core/gemm/problem/GemmProblem.h"

namespace fxlens {

/// One of the few epilogues that cuBLASLt has built in.
struct LibraryEpilogue {
    enum class Activation : std::uint8_t { None, Relu, Gelu };
    bool bias = false;  ///< The problem's only capture.
    Activation activation = Activation::None;

    /// "bias + tanh GELU"
    std::string text() const;
};

/// The one that gives the problem's result, to within the rounding of bfloat16. It is told by its
/// values, so it does not matter how the body spells it.
std::optional<LibraryEpilogue> libraryEpilogueOf(const GemmProblem& problem);

}  // namespace fxlens
