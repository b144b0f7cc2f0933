#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace fxlens {

/// A Python expression. Its views point into the source, which must outlive it.
struct Expr {
    enum class Kind : std::uint8_t {
        Name,         ///< `text`; also None, True, False and "..."
        Number,       ///< `text`
        String,       ///< `text`, with quotes and escapes
        Repr,         ///< `text`, such as <class 'int'>: not Python, but FX prints it
        Attribute,    ///< children[0].text
        Call,         ///< children[0](children[1], ...)
        Keyword,      ///< text = children[0], inside a call
        Subscript,    ///< children[0][children[1]]
        Slice,        ///< children[0]:children[1]:children[2], with None for a part left out
        Unary,        ///< text children[0]; `*` and `**` unpack
        Binary,       ///< children[0] text children[1]; also comparisons, `and`, `or`
        Conditional,  ///< children[0] if children[1] else children[2]
        List,
        Tuple,
        Dict,  ///< keys and values in turn
        // Only `parseModule` makes these two.
        Lambda,         ///< lambda children[1], ...: children[0]
        Comprehension,  ///< children[0] for children[1] in children[2] [if children[3]]
    };

    Kind kind = Kind::Name;
    std::uint16_t height = 1;
    int line = 1;
    std::string_view text;
    std::string_view source;  ///< The span of the whole expression.
    std::vector<Expr> children;

    bool isName(std::string_view name) const { return kind == Kind::Name && text == name; }

    /// "a.b.c" for a chain of attributes on a name; empty for anything else.
    std::string dottedName() const;
};

/// A simple statement.
struct Statement {
    enum class Kind : std::uint8_t {
        Expression,  ///< value; also `pass`
        Assign,      ///< targets[0] [: annotation] = targets[1] = ... = value
        Declare,     ///< targets[0]: annotation
        Augmented,   ///< targets[0] op value
        Return,      ///< return value
    };

    Kind kind = Kind::Expression;
    int line = 1;
    std::string_view op;
    std::vector<Expr> targets;
    std::optional<Expr> annotation;
    Expr value;
};

struct Parameter {
    std::string_view stars;  ///< "", "*" or "**"
    std::string_view name;
    int line = 1;
    std::optional<Expr> annotation, defaultValue;
};

/// The `def` line of a function.
struct Signature {
    std::string_view name;
    std::vector<Parameter> parameters;
    std::optional<Expr> returns;
};

}  // namespace fxlens
