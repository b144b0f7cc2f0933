#pragma once

#include "core/ir/Graph.h"

namespace fxlens {

/// A Python function that calls PyTorch's `flex_gemm`, for a graph that `isolatedGemm` gave.
///
/// PyTorch's QUACK backend takes only bodies on matrices, so the dimensions that make up M are
/// merged wherever the body allows it. The call asks for QUACK if the epilogue is within its
/// abilities as of PyTorch 2.14, and else for TRITON, with a comment that says why.
/// Throws InputError, also if a symbol has no value.
std::string pyTorchText(const Graph& isolated);

/// A constant argument as Python that needs only `import torch`.
std::string pythonLiteral(const Graph& graph, const Argument& argument);
bool permutesDimensions(const Call& call);

}  // namespace fxlens
