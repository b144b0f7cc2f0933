#pragma once

#include "core/ir/Graph.h"
#include "core/ir/Step.h"

namespace fxlens {

/// Stops a run before a firing of a rule, or one whose match holds an operator or a node.
struct Breakpoint {
    enum class Kind : std::uint8_t { Rule, Operator, Node };

    Kind kind;
    Name name;  ///< Of the rule, the target or the node.
    NodeId node = NodeId::None;

    /// "the rule pointless_view"
    std::string text() const;
    bool operator==(const Breakpoint&) const = default;
};

/// Null if the step, which is yet to be taken, hits none.
const Breakpoint* firstHit(const std::vector<Breakpoint>& breakpoints, const Graph& graph,
                           const Step& step);

}  // namespace fxlens
