#pragma once

#include "core/ir/Graph.h"
#include "core/rewrite/pattern/Pattern.h"

namespace fxlens {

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
        ListMismatch,
        NoAnchor,
    };

    Reason reason;
    const PatternExpr* pattern;  ///< The part that did not fit.
    NodeId node;                 ///< Where matching stopped.
    Argument found;
    Argument earlier;                      ///< What a repeated part or name had matched before.
    const PatternExpr* parent = nullptr;   ///< The call that `pattern` is an operand of.
    std::shared_ptr<const Mismatch> item;  ///< Why an item of a list did not fit.

    std::string message(const Graph& graph) const;
};

/// "multiple_users"
std::string_view nameOf(Mismatch::Reason reason);

/// One move of the matcher.
struct MatchEvent {
    enum class Result : std::uint8_t {
        Fits,  ///< A call's own tests passed, a constant is equal, or anything will do.
        Captured,
        Same,       ///< A repeated part met what it had matched before.
        Failed,     ///< See `mismatch`.
        Candidate,  ///< A node is about to be tried for a further output.
        Backtrack,  ///< The moves from number `undoneFrom` on are taken back.
    };

    Result result;
    const PatternExpr* pattern;
    Argument found;
    NodeId user = NodeId::None;  ///< The node that has `found` as an argument.
    int depth = 0;               ///< How many calls are around `pattern`.
    std::size_t undoneFrom = 0;
    std::optional<Mismatch> mismatch;

    std::string message(const Graph& graph) const;
};

}  // namespace fxlens
