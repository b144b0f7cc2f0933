#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <stdexcept>
#include <string>
#include <vector>

namespace fxlens {

using Bindings = std::map<std::string, std::int64_t, std::less<>>;

/// Arithmetic left 64 bits, divided by zero, or grew past the limit on an expression's size.
struct SymOverflow : std::runtime_error {
    using std::runtime_error::runtime_error;
};

/// A size: an integer, or a polynomial over symbols and functions such as FloorDiv and Max.
///
/// The polynomial is canonical, so `==` means "provably equal"; `!=` only means "not proven".
/// Constants need no allocation. Operations throw SymOverflow.
class Sym {
public:
    Sym(std::int64_t value = 0) : constant_(value) {}

    static Sym symbol(std::string_view name);
    /// An expression that we do not look into, such as a comparison. Equal to the same text only.
    static Sym opaque(std::string_view text);
    /// One of PyTorch's size functions. FloorDiv, CeilDiv, Mod, Max, Min and Abs fold on constants.
    static Sym apply(std::string_view function, std::vector<Sym> arguments);

    std::optional<std::int64_t> constant() const {
        return form_ ? std::nullopt : std::optional(constant_);
    }

    /// Python syntax. An expression from a file keeps the file's spelling.
    std::string text() const;
    Sym spelledAs(std::string_view spelling) const;

    Sym substitute(const Bindings& bindings) const;
    void collectSymbols(std::set<std::string>& into) const;

    friend Sym operator+(const Sym& left, const Sym& right);
    friend Sym operator*(const Sym& left, const Sym& right) {
        std::int64_t product = 0;
        if (left.form_ || right.form_ ||
            __builtin_mul_overflow(left.constant_, right.constant_, &product))
            return productOf(left, right);
        return product;
    }
    friend Sym operator-(const Sym& left, const Sym& right) { return left + right * -1; }
    friend bool operator==(const Sym& left, const Sym& right) {
        if (left.form_ && right.form_) return left.hasFormOf(right);
        return !left.form_ && !right.form_ && left.constant_ == right.constant_;
    }

private:
    struct Atom;
    struct Term;
    struct Form;

    static Sym of(Atom atom);
    static Sym productOf(const Sym& left, const Sym& right);
    static Sym sumOf(std::vector<Term> terms);
    std::vector<Term> terms() const;
    std::string canonicalText() const;
    bool hasFormOf(const Sym& other) const;

    std::int64_t constant_;
    std::shared_ptr<const Form> form_;
};

using Sizes = std::vector<Sym>;

/// "[2, s0]"
std::string sizesText(const Sizes& sizes);

}  // namespace fxlens
