#pragma once

#include <unordered_map>

#include "core/syntax/Module.h"

namespace fxlens::python {

/// The code that a statement may run, by its text alone.
struct Reach {
    /// The statement and those in its blocks, then those of the functions that they may call.
    std::vector<const Clause*> clauses;
    std::size_t ownClauses = 0;  ///< How many come before those of the functions.
    /// Each call in these, and each decorator that is none.
    std::vector<const Expr*> calls;
    std::size_t expressions = 0;  ///< How many were looked at.
};

/// The functions and classes of a module by their names, wherever they are defined.
class Definitions {
public:
    explicit Definitions(const std::vector<Clause>& module);

    bool has(std::string_view name) const { return byName_.contains(name); }
    /// A call may be of any function or method of its name.
    Reach reachOf(const Clause& clause) const;
    /// Every statement and call of the module.
    const Reach& whole() const { return whole_; }

private:
    std::unordered_multimap<std::string_view, const Clause*> byName_;
    Reach whole_;
};

/// The `f` of `f(x)`, `a.f(x)` and `@f`.
std::string_view calledName(const Expr& call);

/// Whether it may return, or leave or repeat a loop around it.
bool mayJump(const Clause& clause, bool inOwnLoop = false);

}  // namespace fxlens::python
