#pragma once

#include <memory>

#include "core/ir/Node.h"

namespace fxlens {

struct PatternExpr;

/// Identity matters: a pattern that occurs twice must match the same thing both times.
using Pattern = std::shared_ptr<const PatternExpr>;

/// Inductor's pattern language.
struct PatternExpr {
    enum class Kind : std::uint8_t {
        Positional,   ///< Arg()
        Named,        ///< KeywordArg(name)
        Exclusive,    ///< ExclusiveKeywordArg(name)
        Ignored,      ///< Ignored()
        Constant,     ///< `value`
        Sequence,     ///< a list or tuple of `args`; a dict if `value` holds its keys
        Call,         ///< CallFunction, CallMethod and CallModule
        VarArgs,      ///< their VarArgs forms
        ListOf,       ///< ListOf(args[0], partial)
        MultiOutput,  ///< MultiOutputPattern(args), with the constant None for a gap
        Repeated,     ///< RepeatedExpr(args[0])
        AnyNode,      ///< any node at all, with any arguments
    };
    static constexpr int kAnyUsers = -1;

    Kind kind = Kind::Ignored;
    Name name;
    Argument value;
    Op op = Op::CallFunction;
    std::vector<Name> targets;  ///< A packet such as torch.ops.aten.add stands for its overloads.
    std::vector<Pattern> args;
    std::vector<std::pair<Name, Pattern>> kwargs;
    int users = 1;  ///< Not checked on the anchor.
    bool partial = false;
    // `pattern::make` fills these in.
    bool hasPacket = false;
    int height = 1;

    bool isCall() const { return kind == Kind::Call || kind == Kind::VarArgs; }
    /// The part that meets the anchor.
    const PatternExpr& head() const;
    /// `args`, then the values of `kwargs`.
    std::vector<const PatternExpr*> operands() const;
    /// The first test of a match, and a cheap one: is this the right operator?
    bool accepts(const Call& call) const;
};

namespace pattern {

Pattern make(PatternExpr expr);
Pattern positional();
Pattern capture(Name name);
Pattern exclusive(Name name);
Pattern ignored();
Pattern constant(Argument value);
Pattern sequence(std::vector<Pattern> items);
Pattern anyNode();
Pattern call(Name target, std::vector<Pattern> args, int users = 1,
             std::vector<std::pair<Name, Pattern>> kwargs = {});

}  // namespace pattern

/// Reads like the code that it matches: "aten.view.default(aten.view.default(arg, size1), size2)".
/// Calls below `depth` levels lose their arguments.
std::string describe(const PatternExpr& pattern, int depth = 3);

/// Each distinct part once, operands before their users.
std::vector<const PatternExpr*> partsOf(const PatternExpr& pattern);

/// Inductor's `pattern_eq`: the same structure, whichever parts are shared.
bool equalPatterns(const PatternExpr& left, const PatternExpr& right);

}  // namespace fxlens
