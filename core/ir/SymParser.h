#pragma once

#include "core/ir/Sym.h"
#include "core/syntax/Ast.h"

namespace fxlens {

/// The size that an expression in PyTorch's spelling stands for. What is not integer arithmetic,
/// or is too large to expand, becomes Sym::opaque.
Sym symFrom(const Expr& expr);

/// Throws InputError if the text is no expression.
Sym parseSym(std::string_view text);

/// Reads "s0=128, s1=4". Throws std::invalid_argument.
Bindings parseBindings(std::string_view text);

}  // namespace fxlens
