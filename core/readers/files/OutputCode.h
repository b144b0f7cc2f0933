#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "core/ir/Graph.h"

/// The Python module that Inductor generates for a graph, as in `output_code.py`.
namespace fxlens {

/// One call of a generated kernel or of a library.
struct KernelCall {
    std::string name;
    std::shared_ptr<const std::string> source;  ///< Null for a library call.
    std::vector<std::string> nodes;             ///< By name; empty if the text does not tell.
};

struct KernelCalls {
    std::vector<KernelCall> calls;
};

/// The nodes are those of the post-grad graph. They come from `provenance`, the JSON of Inductor's
/// provenance tracking, which may be empty; or else from the comments above a kernel's definition.
KernelCalls kernelCallsIn(std::string_view code, std::string_view provenance);

struct CallGraph {
    Graph graph;
    KernelCalls kernels;  ///< Each with its one node of `graph`.
};

/// For code that comes without its FX graph: a node for each call, whose inputs are the calls that
/// wrote the buffers that it reads. `firstLine` is the code's line in its file.
CallGraph callGraphOf(std::string_view code, int firstLine);

}  // namespace fxlens
