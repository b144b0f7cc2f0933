#pragma once

#include "core/base/Diagnostic.h"
#include "core/recording/PythonServer.h"

namespace fxlens {

/// A rule file as the user's Python has loaded it, for one state of one graph.
struct PythonRules {
    /// The rules never fire. On that graph they match just where PyTorch's matcher would apply
    /// them; on another, their checks are not run.
    Pipeline passes;
    std::vector<std::string> notes;    ///< What was called to have the rules registered.
    std::vector<Diagnostic> problems;  ///< Why rules are left out.
};

/// Runs the request's file, unless the server just has, and has PyTorch try its rules on the graph.
/// The request's `function` is Python that registers rules, or empty. Throws as the server does.
PythonRules loadThroughPython(PythonServer& server, PassRequest request, Graph graph,
                              const OutputListener& listener, const std::stop_token& stop);

}  // namespace fxlens
