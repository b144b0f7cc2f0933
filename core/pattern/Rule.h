#pragma once

#include <functional>

#include "core/ir/Rewriter.h"
#include "core/pattern/Matcher.h"

namespace fxlens {

/// What a rule made of a match, with a sentence on why.
struct Outcome {
    bool fired;
    std::string reason;
};

inline Outcome fired(std::string reason) { return {true, std::move(reason)}; }
/// Whatever the rule had changed by then is dropped.
inline Outcome declined(std::string reason) { return {false, std::move(reason)}; }

struct Rule {
    Name name;
    Pattern pattern;
    std::function<Outcome(const Match&, Rewriter&)> rewrite;
};

/// Makes the anchor's users read `replacement`, and erases the matched nodes that this frees.
inline void replaceMatch(Rewriter& rewriter, const Match& match, NodeId replacement) {
    rewriter.replaceUses(match.anchor, replacement);
    rewriter.eraseUnused(match.nodes);
}

}  // namespace fxlens
