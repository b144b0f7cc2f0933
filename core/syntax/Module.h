#pragma once

#include "core/syntax/Ast.h"

namespace fxlens {

/// Blocks, and the branches of one `if`, may nest this deep.
constexpr int kMaxBlockDepth = 60;

/// A statement of a Python source file, with the block that it opens.
///
/// Its expressions have more forms than those of a printed graph:
/// - a set is a Tuple whose `text` is "{", and in a Dict `**x` is a key whose value is None;
/// - `:=` and `as` are Binary, and so are adjacent strings, as a sum;
/// - `await`, `yield` and `async` (around what a comprehension loops over) are Unary;
/// - a Lambda's parameter is a Name, a Keyword with its default, or a Unary with its stars;
/// - a Comprehension's `text` is its bracket, or ":" for a dict, whose element is a pair. Each
///   further loop is the element of the one before, and has no `text`.
struct Clause {
    enum class Kind : std::uint8_t {
        Simple,  ///< `statement`
        Import,  ///< `imports`
        Assert,  ///< assert parts[0] [, parts[1]]
        Raise,   ///< raise [parts[0]]
        Delete,  ///< del parts[0]
        Global,  ///< global parts[0], ...; `word` may also be "nonlocal"
        Break,
        Continue,
        Alias,  ///< type signature.name = ...
        // These open a block.
        Def,    ///< `decorators`, `signature` and `body`
        Class,  ///< `decorators`, `signature.name` and `body`; `parts` are its bases
        If,     ///< if parts[0]: body, else: otherwise
        For,    ///< for parts[0] in parts[1]: body, else: otherwise
        While,  ///< while parts[0]: body, else: otherwise
        With,   ///< with parts[0], ...: body
        Try,    ///< try: body, then `handlers`, else: otherwise
        Match,  ///< Its `body` holds the cases.
        Case,   ///< `body`; the pattern is not kept
        // These two are `handlers`.
        Except,  ///< except [parts[0]]: body
        Finally,
        // These never leave `parseModule`.
        Decorator,
        Elif,
        Else,
    };
    struct Import {
        std::string name, path;  ///< "F" and "torch.nn.functional"; the name may be "*"
    };

    Kind kind = Kind::Simple;
    int line = 1;
    std::string_view word;  ///< The keyword that it starts with, such as "async".
    Statement statement;
    Signature signature;
    std::vector<Import> imports;
    std::vector<Expr> parts, decorators;
    std::vector<Clause> body, otherwise, handlers;
};

/// The statements of a source file, which must outlive them. All of Python's grammar is read.
/// Throws InputError.
std::vector<Clause> parseModule(std::string_view source);

}  // namespace fxlens
