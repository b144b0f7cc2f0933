#pragma once

#include "core/ir/Edit.h"

namespace fxlens {

/// Why a step was taken.
struct Cause {
    Name pass, rule;
    NodeId anchor = NodeId::None;
    std::vector<NodeId> matched;
    std::string reason;    ///< A sentence for the user.
    bool skipped = false;  ///< The user passed this match by; the step has no edits.
    Name stage;            ///< Of a recorded run: "joint", "post_grad".
    Name source;           ///< Where the rule or the pass is written: "passes.py:41".
    Name byDesign;         ///< If the step is meant to change results, a sentence on how.

    bool operator==(const Cause&) const = default;
};

/// One firing of a rule, or any other change: the unit of undo.
struct Step {
    Cause cause;
    Edits edits;
    Edits inverse;  ///< In the order to apply. Need not be saved: replaying `edits` yields it.
};

/// The net effect of a step on nodes. Each list is sorted by id.
struct Change {
    std::vector<NodeId> added, removed, changed;
    /// (input, user) for the uses that `changed` nodes had before.
    std::vector<std::pair<NodeId, NodeId>> formerUses;
};

Change changeOf(const Step& step);

}  // namespace fxlens
