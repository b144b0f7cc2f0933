#include <numeric>

#include "core/ir/SymForm.h"

namespace fxlens {
namespace {

/// PyTorch specialises the sizes 0 and 1, so a backed symbol is at least 2.
constexpr std::int64_t kLeastBacked = 2;
constexpr int kMaxDivisionSteps = 64;

Sym floorDiv(const Sym& a, const Sym& b) { return Sym::apply("FloorDiv", {a, b}); }

}  // namespace

std::optional<Sym> Sym::Form::simplified(std::string_view function, const Sizes& arguments) {
    if (arguments.size() == 1 &&
        (function == "FloorToInt" || function == "CeilToInt" || function == "TruncToInt")) {
        const std::vector<Term> terms = arguments[0].terms();
        if (terms.size() != 1 || terms[0].coefficient != 1 || terms[0].factors.size() != 1)
            return std::nullopt;
        const Atom& ratio = *terms[0].factors[0];
        if (ratio.function != "IntTrueDiv" || ratio.arguments.size() != 2) return std::nullopt;
        const Sym &a = ratio.arguments[0], &b = ratio.arguments[1];
        if (!atLeast(a, 0) || !atLeast(b, 1)) return std::nullopt;
        return floorDiv(function == "CeilToInt" ? a + b - 1 : a, b);
    }
    if (arguments.size() != 2) return std::nullopt;
    const Sym &a = arguments[0], &b = arguments[1];
    if (function == "FloorDiv") return floorDivided(a, b);
    if (function == "Mod" || function == "PythonMod")
        return exactQuotient(a, b) ? std::optional(Sym(0)) : std::nullopt;
    if (function != "Max" && function != "Min") return std::nullopt;
    if (atLeast(a, b)) return function == "Max" ? a : b;
    if (atLeast(b, a)) return function == "Max" ? b : a;
    return std::nullopt;
}

std::optional<std::int64_t> Sym::Form::lowerBound(const Sym& size) {
    Sym sum = 0;
    for (const Term& term : size.terms()) {
        if (term.coefficient < 0 && !term.factors.empty()) return std::nullopt;
        Sym product = term.coefficient;
        for (const auto& factor : term.factors) {
            const auto least = lowerBound(*factor);
            if (!least || (*least < 0 && term.factors.size() > 1)) return std::nullopt;
            product = product * *least;
        }
        sum = sum + product;
    }
    return sum.constant();
}

std::optional<std::int64_t> Sym::Form::lowerBound(const Atom& atom) {
    if (atom.isSymbol && atom.text.starts_with('s')) return kLeastBacked;
    if (atom.isSymbol && atom.text.starts_with('u')) return 0;
    if (atom.arguments.size() != 2) return std::nullopt;
    const auto a = lowerBound(atom.arguments[0]), b = lowerBound(atom.arguments[1]);
    if (atom.function == "Max") return std::max(a, b);
    if (atom.function == "Min") return std::min(a, b);
    if (b < 1) return std::nullopt;
    if (atom.function == "Mod" || atom.function == "PythonMod") return 0;
    if (atom.function != "FloorDiv" || !a) return std::nullopt;
    if (atom.arguments[1].constant()) return floorDiv(*a, atom.arguments[1]).constant();
    return *a >= 0 ? std::optional<std::int64_t>(0) : std::nullopt;
}

bool Sym::Form::atLeast(const Sym& a, const Sym& b) {
    try {
        return lowerBound(a - b) >= 0;
    } catch (const SymOverflow&) {
        return false;
    }
}

std::optional<Sym::Term> Sym::Form::quotient(const Term& dividend, const Term& divisor) {
    if (divisor.coefficient <= 0 || dividend.coefficient % divisor.coefficient != 0 ||
        !std::ranges::includes(dividend.factors, divisor.factors, {}, &Atom::text, &Atom::text))
        return std::nullopt;
    Term result{dividend.coefficient / divisor.coefficient, {}};
    std::ranges::set_difference(dividend.factors, divisor.factors,
                                std::back_inserter(result.factors), {}, &Atom::text, &Atom::text);
    return result;
}

std::optional<Sym> Sym::Form::exactQuotient(Sym dividend, const Sym& divisor) {
    const Sym sign = divisor.terms().front().coefficient < 0 ? -1 : 1;
    const Sym positive = divisor * sign;
    const Term leading = positive.terms().front();
    Sym result = 0;
    for (int step = 0; step < kMaxDivisionSteps && dividend != 0; ++step) {
        const auto term = quotient(dividend.terms().front(), leading);
        if (!term) return std::nullopt;
        const Sym part = sumOf({*term});
        result = result + part;
        dividend = dividend - part * positive;
    }
    return dividend == 0 ? std::optional(result * sign) : std::nullopt;
}

std::optional<Sym> Sym::Form::floorDivided(const Sym& dividend, const Sym& divisor) {
    if (auto exact = exactQuotient(dividend, divisor)) return exact;
    const std::vector<Term> divisors = divisor.terms();
    if (divisors.size() != 1 || divisors[0].coefficient <= 0) return std::nullopt;

    // (k*d + r)//d is k + r//d. A constant that stays inside lies between 0 and d.
    std::vector<Term> whole, rest;
    std::int64_t common = divisors[0].coefficient;
    for (const Term& term : dividend.terms()) {
        if (auto part = quotient(term, divisors[0])) {
            whole.push_back(std::move(*part));
        } else {
            const Sym times = term.factors.empty() && divisor.constant()
                                  ? floorDiv(term.coefficient, divisor)
                                  : 0;
            if (times != 0) return floorDiv(dividend - divisor * times, divisor) + times;
            rest.push_back(term);
            common = std::gcd(common, term.coefficient % common);
        }
    }
    if (!whole.empty()) return sumOf(std::move(whole)) + floorDiv(sumOf(std::move(rest)), divisor);
    if (common > 1) return floorDiv(floorDiv(dividend, common), floorDiv(divisor, common));

    // (x//a + c)//d is (x + c*a)//(a*d).
    const Term& first = rest.front();
    if (!divisor.constant() || first.coefficient != 1 || first.factors.size() != 1)
        return std::nullopt;
    const Atom& inner = *first.factors[0];
    const Sym constant = dividend - sumOf({first});
    if (inner.function != "FloorDiv" || inner.arguments.size() != 2 || !constant.constant() ||
        inner.arguments[1].constant() < 1)
        return std::nullopt;
    return floorDiv(inner.arguments[0] + constant * inner.arguments[1],
                    inner.arguments[1] * divisor);
}

}  // namespace fxlens
