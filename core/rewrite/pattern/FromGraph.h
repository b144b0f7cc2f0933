#pragma once

#include "core/ir/Graph.h"
#include "core/rewrite/pattern/Pattern.h"

namespace fxlens {

/// A pattern may chain this many calls, which keeps the matcher's recursion off the stack's end.
constexpr int kMaxPatternHeight = 400;

struct Generalization {
    /// Numbers, dtypes, devices and lists of them match anything, as in a rule's first match.
    bool ignoreConstants = false;
    /// A constant equal to one of these values is captured under its name.
    std::vector<std::pair<Name, Argument>> scalars;
    std::vector<Name> exclusive;
};

/// Inductor's `fx_to_pattern`. Each input is captured under its name.
/// Throws std::invalid_argument if the graph cannot be a pattern.
Pattern patternOfGraph(const Graph& graph, const Generalization& how);

/// The pattern that matches these nodes where they are, and captures their other inputs. The last
/// node is its anchor. Throws std::invalid_argument if they do not hang together.
Pattern patternOfNodes(const Graph& graph, std::vector<NodeId> nodes);

}  // namespace fxlens
