#pragma once

#include <stdexcept>

#include "core/ir/Graph.h"
#include "core/pattern/Pattern.h"

namespace fxlens {

struct Match {
    NodeId anchor = NodeId::None;
    std::vector<NodeId> nodes;  ///< Operands before their users; the anchor is last.
    std::vector<Argument> args;
    std::vector<std::pair<Name, Argument>> kwargs;

    /// A named capture. Throws std::logic_error if the pattern has none of that name.
    const Argument& operator[](Name name) const;
};

/// The first test that failed, in PyTorch's order of tests. It holds no text, because nearly all
/// failures are never looked at.
struct Mismatch {
    enum class Reason : std::uint8_t {
        FunctionMismatch,
        MultipleUsers,
        ArgsStructure,
        ConstantArgs,
        KwargMismatch,
        RepeatedPatternDiffers,
        ExclusiveArgTwice,
    };

    Reason reason;
    const PatternExpr* pattern;  ///< The part that did not fit.
    NodeId node;                 ///< Where matching stopped.
    Argument found;

    std::string message(const Graph& graph) const;
};

/// Matches as Inductor's matcher does in PyTorch 2.14.1.
std::variant<Match, Mismatch> matchAt(const Graph& graph, const Pattern& pattern, NodeId anchor);

}  // namespace fxlens
