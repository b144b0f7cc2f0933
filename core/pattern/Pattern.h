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
        Positional,  ///< Arg()
        Named,       ///< KeywordArg(name)
        Exclusive,   ///< ExclusiveKeywordArg(name)
        Ignored,     ///< Ignored()
        Constant,    ///< `value`
        Sequence,    ///< a list or tuple of `args`
        Call,        ///< CallFunction and CallMethod
        AnyNode,     ///< any node at all, with any arguments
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

    /// The first test of a match, and a cheap one: is this the right operator?
    bool accepts(const Call& call) const;
};

namespace pattern {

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
std::string describe(const PatternExpr& pattern);

}  // namespace fxlens
