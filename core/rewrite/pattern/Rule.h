#pragma once

#include <functional>

#include "core/ir/Rewriter.h"
#include "core/rewrite/pattern/Matcher.h"

namespace fxlens {

/// What a rule made of a match, with a sentence on why.
struct Outcome {
    bool fired;
    std::string reason;
    Name byDesign;  ///< See Cause.
};

inline Outcome fired(std::string reason, Name byDesign = {}) {
    return {true, std::move(reason), byDesign};
}
/// Whatever the rule had changed by then is dropped.
inline Outcome declined(std::string reason) { return {false, std::move(reason)}; }

/// Why a rule does not fire at a node.
struct Miss {
    MissReason reason = MissReason::Declined;
    NodeId node = NodeId::None;  ///< Where matching stopped.
    std::string message;
    int line = 0;  ///< Of the pattern file: the check that refused, or the error.
    /// The other nodes to blame: the extra users, or the mutation.
    std::vector<NodeId> culprits;
    std::optional<Mismatch> mismatch;
    Pattern pattern;  ///< What `mismatch` is about; for a second match, not the rule's own.

    bool isError() const { return reason == MissReason::Error; }
};

/// Both functions may throw InputError, for a line of the rule's file.
struct Rule {
    Name name;
    Pattern pattern;
    /// Null for a bare pattern, which only ever matches.
    std::function<Outcome(const Match&, Rewriter&)> rewrite;
    std::function<std::optional<Miss>(const Match&, const Graph&)> check;
    int line = 0;
};

/// Makes the anchor's users read `replacement`, and erases the matched nodes that this frees.
inline void replaceMatch(Rewriter& rewriter, const Match& match, NodeId replacement) {
    rewriter.replaceUses(match.anchor, replacement);
    rewriter.eraseUnused(match.nodes);
}

}  // namespace fxlens
