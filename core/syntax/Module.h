#pragma once

#include "core/syntax/Ast.h"

namespace fxlens {

/// Blocks, and the branches of one `if`, may nest this deep.
constexpr int kMaxBlockDepth = 60;

/// A statement of a Python source file, with the block that it opens.
struct Clause {
    enum class Kind : std::uint8_t {
        Simple,  ///< `statement`
        Import,  ///< `imports`
        Assert,  ///< assert parts[0] [, parts[1]]
        Raise,   ///< raise [parts[0]]
        Def,     ///< `signature` and `body`; `parts` are its decorators
        Class,   ///< `signature.name` and `body`; `parts` are its bases
        If,      ///< if parts[0]: body, else: otherwise
        For,     ///< for parts[0] in parts[1]: body
        With,    ///< with parts[0], ...: body
        // These never leave `parseModule`.
        Decorator,
        Elif,
        Else,
    };
    struct Import {
        std::string name, path;  ///< "F" and "torch.nn.functional"
    };

    Kind kind = Kind::Simple;
    int line = 1;
    Statement statement;
    Signature signature;
    std::vector<Import> imports;
    std::vector<Expr> parts;
    std::vector<Clause> body, otherwise;
};

/// The statements of a source file, which must outlive them. `while`, `try` and the like
/// are refused at their line. Throws InputError.
std::vector<Clause> parseModule(std::string_view source);

}  // namespace fxlens
