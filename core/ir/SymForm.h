#pragma once

#include <fmt/format.h>

#include <algorithm>

#include "core/base/Strings.h"
#include "core/ir/Sym.h"

// The inside of Sym, for its own source files only.
namespace fxlens {

struct Sym::Atom {
    std::string text;      ///< Canonical: atoms are compared and sorted by it.
    std::string function;  ///< Empty for a symbol and for opaque text.
    std::vector<Sym> arguments;
    bool isSymbol = false;
};

struct Sym::Term {
    std::int64_t coefficient = 1;
    std::vector<std::shared_ptr<const Atom>> factors;  ///< Sorted; repeated for a power.

    bool sortsBefore(const Term& other) const {
        if (factors.size() != other.factors.size()) return factors.size() > other.factors.size();
        return std::ranges::lexicographical_compare(factors, other.factors, {}, &Atom::text,
                                                    &Atom::text);
    }

    std::string text() const {
        if (factors.empty()) return std::to_string(coefficient);
        std::string product = joined(factors, "*", &Atom::text);
        if (coefficient == 1) return product;
        return coefficient == -1 ? "-" + product : fmt::format("{}*{}", coefficient, product);
    }
};

struct Sym::Form {
    std::vector<Term> terms;
    std::string canonical, spelling;

    /// A plainer expression for `function(arguments)`, if we can prove one.
    static std::optional<Sym> simplified(std::string_view function, const Sizes& arguments);

private:
    static std::optional<std::int64_t> lowerBound(const Sym& size);
    static std::optional<std::int64_t> lowerBound(const Atom& atom);
    static bool atLeast(const Sym& a, const Sym& b);
    static std::optional<Term> quotient(const Term& dividend, const Term& divisor);
    static std::optional<Sym> exactQuotient(Sym dividend, const Sym& divisor);
    static std::optional<Sym> floorDivided(const Sym& dividend, const Sym& divisor);
};

}  // namespace fxlens
