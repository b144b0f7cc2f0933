#pragma once

#include "core/base/Json.h"
#include "core/ir/Rewriter.h"
#include "kernels/generate/KernelConfig.h"

/// The operator by which `fxlens.backend` launches a kernel from a graph that Inductor compiles:
/// `fxlens.gemm(kernel, tensors, offsets, sizes)`. See app/python/fxlens/_backend/_operator.py.
namespace fxlens {

void declareBackendOperator(Graph& graph);

struct BackendCall {
    std::string key;  ///< Equal for calls that one kernel serves.
    GemmProblem problem;
};

/// Puts the operator in the place of a flex_gemm that `fuse` has made. Each symbol must have the
/// value to tune for. Throws InputError, with a clause, if the backend cannot take the node.
BackendCall lowerToBackendCall(Rewriter& rewriter, NodeId flexGemm, Name device);

/// All that Python needs to allocate the results and launch the kernel.
Json launchJson(const GemmProblem& problem, const KernelConfig& config, const Target& target);

}  // namespace fxlens
