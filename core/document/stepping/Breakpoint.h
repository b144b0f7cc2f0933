#pragma once

#include "core/ir/History.h"

namespace fxlens {

/// Stops a run before a firing of a rule, or one whose match holds an operator or a node, or as it
/// enters a pass or a stage.
struct Breakpoint {
    /// `Named` is a name that the user has typed, and stands for any of the others but a node.
    enum class Kind : std::uint8_t { Rule, Operator, Node, Pass, Stage, Named };

    Kind kind;
    Name name;  ///< For an operator, its target.
    NodeId node = NodeId::None;

    /// "the rule pointless_view"
    std::string text() const;
    bool operator==(const Breakpoint&) const = default;
};

/// Null if the step, which is yet to be taken, hits none.
const Breakpoint* firstHit(const std::vector<Breakpoint>& breakpoints, const History& history,
                           const Step& step);

}  // namespace fxlens
