#pragma once

#include "core/ir/Graph.h"
#include "core/rewrite/pattern/Pattern.h"

namespace fxlens {

/// Why a rule does not fire.
enum class MissReason : std::uint8_t {
    // The matcher's.
    FunctionMismatch,
    MultipleUsers,
    ArgsStructure,
    ConstantArgs,
    KwargMismatch,
    RepeatedPatternDiffers,
    ExclusiveArgTwice,
    ListMismatch,
    NoAnchor,
    // Those that refuse a match.
    MutationRegion,
    StreamBoundary,
    UnsupportedType,
    ExtraCheck,
    Declined,
    // Those that end a run.
    Error,  ///< In the rule's own code.
    Loop,
};

/// The first test that failed, in PyTorch's order of tests. It holds no text, because nearly all
/// failures are never looked at.
struct Mismatch {
    MissReason reason;
    const PatternExpr* pattern;  ///< The part that did not fit.
    NodeId node;                 ///< Where matching stopped.
    Argument found;
    Argument earlier;                      ///< What a repeated part or name had matched before.
    const PatternExpr* parent = nullptr;   ///< The call that `pattern` is an operand of.
    std::shared_ptr<const Mismatch> item;  ///< Why an item of a list did not fit.

    std::string message(const Graph& graph) const;
};

/// "multiple_users"
std::string_view nameOf(MissReason reason);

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
