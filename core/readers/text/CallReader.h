#pragma once

#include <unordered_map>

#include "core/ir/Node.h"
#include "core/syntax/Ast.h"

namespace fxlens {

/// s0, u3 and zuf1: a symbolic size that FX wrote into the arguments.
bool isSymbolName(std::string_view name);

/// Turns the expressions of FX's generated Python back into calls and arguments.
/// Throws InputError.
class CallReader {
public:
    /// What each local variable stands for: mostly a node.
    using Scope = std::unordered_map<std::string_view, Argument>;

    explicit CallReader(const Scope& scope) : scope_(scope) {}

    /// The right-hand side of a node's assignment.
    Call call(const Expr& expr) const;
    /// `x += y` or `x[i] = y`.
    Call inPlaceCall(const Statement& statement) const;
    Argument argument(const Expr& expr) const;

private:
    Call invocation(const Expr& expr) const;
    Call operation(const Expr& expr) const;
    Argument name(const Expr& expr) const;
    Argument construct(const Expr& expr) const;
    std::vector<Argument> arguments(const std::vector<Expr>& exprs, std::size_t from = 0) const;
    bool mentionsLocal(const Expr& expr) const;

    const Scope& scope_;
};

}  // namespace fxlens
