#pragma once

#include "core/base/Diagnostic.h"
#include "kernels/backend/BackendPlan.h"
#include "kernels/profile/Profiler.h"

namespace fxlens {

struct WorkerOptions {
    std::string path;
    std::string architecture = "sm_90a";
    bool portable = false;
    std::size_t graph = 0;
    std::string node;  ///< Empty for every flex_gemm node.
    std::string sizes, routing;
    std::string inputs, outputs;
    std::string device = "cuda:0", store, skip;
    bool json = false, tune = false, source = false, timeline = false;
};

/// Binds the sizes and the routing, and reads the flex_gemm nodes, or only the one at the path
/// `node`. Never empty; throws InputError instead. With `refusals`, a node that no kernel fits is
/// added to them, as long as another is left.
std::vector<GemmProblem> readProblems(Graph& graph, const Bindings& sizes, const std::string& node,
                                      std::string_view routing,
                                      std::vector<InputError>* refusals = nullptr);

/// The subcommands. Each returns what to print.
std::string profileCommand(const WorkerOptions& options, std::vector<InputError>& refusals);
std::string compileCommand(const WorkerOptions& options, std::vector<InputError>& refusals);
std::string fuseCommand(const WorkerOptions& options, const MeasureKernels& measure);

}  // namespace fxlens
