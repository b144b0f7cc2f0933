#pragma once

#include <string>
#include <variant>

#include "core/syntax/Ast.h"

namespace fxlens {

/// The value of a Number with the given sign. It is std::monostate for an imaginary number and for
/// an integer beyond 64 bits. Throws InputError if the text is no number.
std::variant<std::monostate, std::int64_t, double> numberValue(const Expr& number,
                                                               bool negative = false);

/// The characters that a String stands for.
std::string stringValue(const Expr& string);

/// Python's repr().
std::string pythonRepr(double value);
std::string pythonRepr(std::string_view text);

}  // namespace fxlens
