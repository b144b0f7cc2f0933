#pragma once

#include <stdexcept>

#include "core/ir/Graph.h"
#include "core/rewrite/pattern/MatchEvent.h"
#include "core/rewrite/pattern/Pattern.h"

namespace fxlens {

struct Match {
    NodeId anchor = NodeId::None;
    /// Operands before their users. The anchor is last, unless there are further outputs.
    std::vector<NodeId> nodes;
    std::vector<Argument> args;
    std::vector<std::pair<Name, Argument>> kwargs;
    std::vector<NodeId> outputs;  ///< One for each output of the pattern; None for a gap.

    /// Null if the pattern has no capture of that name.
    const Argument* find(Name name) const;
    /// A named capture. Throws std::logic_error if the pattern has none of that name.
    const Argument& operator[](Name name) const;
};

struct MatchOptions {
    bool anyUsers = false;                   ///< Leaves out the tests of user counts.
    std::vector<MatchEvent>* log = nullptr;  ///< Receives each move.
};

/// Matches as Inductor's matcher does in PyTorch 2.14.1.
std::variant<Match, Mismatch> matchAt(const Graph& graph, const Pattern& pattern, NodeId anchor,
                                      const MatchOptions& options = {});

}  // namespace fxlens
