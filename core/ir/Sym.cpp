#include "core/ir/Sym.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/base/Strings.h"
#include "core/ir/SymForm.h"

namespace fxlens {

namespace {

constexpr std::size_t kMaxTerms = 1024;
constexpr std::size_t kMaxTextBytes = 1 << 14;
constexpr int kMaxLevels = 64;

std::int64_t checkedSum(std::int64_t left, std::int64_t right) {
    std::int64_t result = 0;
    if (__builtin_add_overflow(left, right, &result)) throw SymOverflow("a size exceeds 64 bits");
    return result;
}

std::int64_t checkedProduct(std::int64_t left, std::int64_t right) {
    std::int64_t result = 0;
    if (__builtin_mul_overflow(left, right, &result)) throw SymOverflow("a size exceeds 64 bits");
    return result;
}

std::int64_t floorQuotient(std::int64_t dividend, std::int64_t divisor) {
    if (divisor == 0) throw SymOverflow("a size is divided by zero");
    if (divisor == -1) return checkedProduct(dividend, -1);
    const bool inexact = dividend % divisor != 0;
    return dividend / divisor - (inexact && (dividend < 0) != (divisor < 0) ? 1 : 0);
}

/// Functions of sizes are walked by recursion, and their text must be read again.
void requireFewLevels(std::string_view text) {
    int depth = 0;
    for (const char c : text) {
        depth += (c == '(') - (c == ')');
        if (depth > kMaxLevels) throw SymOverflow("a size nests too deeply");
    }
}

std::optional<Sym> folded(std::string_view function, const std::vector<Sym>& arguments) {
    std::vector<std::int64_t> values;
    for (const Sym& argument : arguments) {
        const auto value = argument.constant();
        if (!value) return std::nullopt;
        values.push_back(*value);
    }
    if (values.empty()) return std::nullopt;
    if (function == "Max") return std::ranges::max(values);
    if (function == "Min") return std::ranges::min(values);
    if (function == "Abs") return values[0] < 0 ? checkedProduct(values[0], -1) : values[0];
    if (function.ends_with("ToInt")) return values[0];
    if (values.size() != 2) return std::nullopt;
    if (function == "FloorDiv") return floorQuotient(values[0], values[1]);
    if (function == "CeilDiv")
        return Sym(0) - floorQuotient(checkedProduct(values[0], -1), values[1]);
    if (function == "Mod" || function == "PythonMod")
        return arguments[0] - arguments[1] * floorQuotient(values[0], values[1]);
    return std::nullopt;
}

}  // namespace

Sym Sym::symbol(std::string_view name) { return of({.text = std::string(name), .isSymbol = true}); }

Sym Sym::opaque(std::string_view text) {
    Sym result;
    auto atom = std::make_shared<const Atom>(Atom{.text = fmt::format("({})", text)});
    result.form_ =
        std::make_shared<const Form>(Form{{Term{1, {atom}}}, atom->text, std::string(text)});
    return result;
}

Sym Sym::apply(std::string_view function, std::vector<Sym> arguments) {
    if (function == "CleanDiv") function = "FloorDiv";
    if (const auto value = folded(function, arguments)) return *value;
    if (auto plainer = Form::simplified(function, arguments)) return std::move(*plainer);
    const bool division = function == "FloorDiv" && arguments.size() == 2;
    if (function == "Max" || function == "Min")
        std::ranges::sort(arguments, {}, &Sym::canonicalText);

    const auto operand = [](const Sym& value) {
        const std::string text = value.canonicalText();
        return text.find_first_of(" *-") == std::string::npos ? text : "(" + text + ")";
    };
    std::string text =
        division ? fmt::format("({})", joined(arguments, "//", operand))
                 : fmt::format("{}({})", function, joined(arguments, ", ", &Sym::canonicalText));
    requireFewLevels(text);
    return of({std::move(text), std::string(function), std::move(arguments)});
}

std::string Sym::text() const {
    return form_ && !form_->spelling.empty() ? form_->spelling : canonicalText();
}

Sym Sym::spelledAs(std::string_view spelling) const {
    if (!form_ || spelling == text()) return *this;
    Sym result;
    result.form_ =
        std::make_shared<const Form>(Form{form_->terms, form_->canonical, std::string(spelling)});
    return result;
}

Sym Sym::substitute(const Bindings& bindings) const {
    if (!form_ || bindings.empty()) return *this;
    const auto valueOf = [&](const Atom& atom) -> Sym {
        if (atom.function.empty()) {
            const auto bound = bindings.find(atom.text);
            return bound == bindings.end() ? of(atom) : bound->second;
        }
        std::vector<Sym> arguments = atom.arguments;
        for (Sym& argument : arguments) argument = argument.substitute(bindings);
        return apply(atom.function, std::move(arguments));
    };
    Sym sum;
    for (const Term& term : form_->terms) {
        Sym product = term.coefficient;
        for (const auto& factor : term.factors) product = product * valueOf(*factor);
        sum = sum + product;
    }
    return sum == *this ? *this : sum;
}

void Sym::collectSymbols(std::set<std::string>& into) const {
    if (!form_) return;
    for (const Term& term : form_->terms) {
        for (const auto& factor : term.factors) {
            if (factor->isSymbol) into.insert(factor->text);
            for (const Sym& argument : factor->arguments) argument.collectSymbols(into);
        }
    }
}

Sym operator+(const Sym& left, const Sym& right) {
    if (!left.form_ && !right.form_) return checkedSum(left.constant_, right.constant_);
    if (left == 0 || right == 0) return left == 0 ? right : left;
    std::vector<Sym::Term> terms = left.terms();
    std::ranges::move(right.terms(), std::back_inserter(terms));
    return Sym::sumOf(std::move(terms));
}

Sym Sym::productOf(const Sym& left, const Sym& right) {
    if (!left.form_ && !right.form_) return checkedProduct(left.constant_, right.constant_);
    if (left == 1 || right == 1) return left == 1 ? right : left;
    const std::vector<Sym::Term> lefts = left.terms();
    const std::vector<Sym::Term> rights = right.terms();
    if (lefts.size() * rights.size() > kMaxTerms) throw SymOverflow("a size has too many terms");
    std::vector<Sym::Term> terms;
    for (const Sym::Term& a : lefts) {
        for (const Sym::Term& b : rights) {
            Sym::Term& product = terms.emplace_back();
            product.coefficient = checkedProduct(a.coefficient, b.coefficient);
            std::ranges::merge(a.factors, b.factors, std::back_inserter(product.factors), {},
                               &Sym::Atom::text, &Sym::Atom::text);
        }
    }
    return Sym::sumOf(std::move(terms));
}

bool Sym::hasFormOf(const Sym& other) const {
    return form_ == other.form_ || form_->canonical == other.form_->canonical;
}

Sym Sym::of(Atom atom) { return sumOf({Term{1, {std::make_shared<const Atom>(std::move(atom))}}}); }

Sym Sym::sumOf(std::vector<Term> terms) {
    std::ranges::sort(terms, &Term::sortsBefore);
    Form form;
    for (Term& term : terms) {
        if (!form.terms.empty() && !form.terms.back().sortsBefore(term))
            form.terms.back().coefficient =
                checkedSum(form.terms.back().coefficient, term.coefficient);
        else
            form.terms.push_back(std::move(term));
    }
    std::erase_if(form.terms, [](const Term& term) { return term.coefficient == 0; });
    if (form.terms.empty()) return 0;
    if (form.terms[0].factors.empty()) return form.terms[0].coefficient;

    for (const Term& term : form.terms) {
        const std::string text = term.text();
        if (form.canonical.empty())
            form.canonical = text;
        else
            form.canonical += term.coefficient < 0 ? " - " + text.substr(1) : " + " + text;
        if (form.canonical.size() > kMaxTextBytes) throw SymOverflow("a size is too long");
    }
    Sym result;
    result.form_ = std::make_shared<const Form>(std::move(form));
    return result;
}

std::vector<Sym::Term> Sym::terms() const {
    return form_ ? form_->terms : std::vector{Term{constant_, {}}};
}

std::string Sym::canonicalText() const {
    return form_ ? form_->canonical : std::to_string(constant_);
}

std::string sizesText(const Sizes& sizes) { return "[" + joined(sizes, ", ", &Sym::text) + "]"; }

}  // namespace fxlens
