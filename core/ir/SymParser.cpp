#include "core/ir/SymParser.h"

#include <fmt/format.h>

#include "core/base/Strings.h"
#include "core/syntax/Parser.h"

namespace fxlens {
namespace {

constexpr std::int64_t kMaxExponent = 16;
constexpr std::size_t kMaxGrowthBytes = 1024;

Sym convert(const Expr& expr);

/// Multiplying out must not make a long polynomial of a short text.
Sym bounded(Sym size, const Expr& source) {
    if (!size.constant() && size.text().size() > kMaxGrowthBytes + 4 * source.source.size())
        throw SymOverflow("a size grows too long");
    return size;
}

Sym convertBinary(const Expr& expr) {
    const Sym left = convert(expr.children[0]);
    const Sym right = convert(expr.children[1]);
    if (expr.text == "+") return left + right;
    if (expr.text == "-") return left - right;
    if (expr.text == "*") return bounded(left * right, expr);
    if (expr.text == "//") return Sym::apply("FloorDiv", {left, right});
    if (expr.text == "%") return Sym::apply("PythonMod", {left, right});
    const std::int64_t exponent = right.constant().value_or(-1);
    if (expr.text != "**" || exponent < 0 || exponent > kMaxExponent)
        return Sym::opaque(expr.source);
    Sym power = 1;
    for (std::int64_t i = 0; i < exponent; ++i) power = bounded(power * left, expr);
    return power;
}

Sym convert(const Expr& expr) {
    switch (expr.kind) {
        case Expr::Kind::Number:
            if (const auto value = toInteger(expr.text)) return *value;
            break;
        case Expr::Kind::Name:
            if (expr.text != "True" && expr.text != "False") return Sym::symbol(expr.text);
            break;
        case Expr::Kind::Unary:
            if (expr.text == "-") return convert(expr.children[0]) * -1;
            break;
        case Expr::Kind::Binary: return convertBinary(expr);
        case Expr::Kind::Call: {
            if (expr.children[0].kind != Expr::Kind::Name) break;
            std::vector<Sym> arguments;
            for (std::size_t i = 1; i < expr.children.size(); ++i)
                arguments.push_back(convert(expr.children[i]));
            return Sym::apply(expr.children[0].text, std::move(arguments));
        }
        default: break;
    }
    return Sym::opaque(expr.source);
}

}  // namespace

Sym symFrom(const Expr& expr) {
    try {
        return convert(expr);
    } catch (const SymOverflow&) {
        return Sym::opaque(expr.source);
    }
}

Sym parseSym(std::string_view text) {
    if (const auto value = toInteger(text)) return *value;
    return symFrom(Parser(text).expressionLine()).spelledAs(text);
}

Bindings parseBindings(std::string_view text) {
    Bindings bindings;
    for (const std::string_view item : split(text, ',')) {
        if (trimmed(item).empty()) continue;
        const auto sides = split(item, '=');
        const auto value = toInteger(trimmed(sides.back()));
        if (sides.size() != 2 || !isIdentifier(trimmed(sides[0])) || !value || *value < 0)
            throw std::invalid_argument(
                fmt::format("expected a size such as s0=128, found '{}'", trimmed(item)));
        bindings[std::string(trimmed(sides[0]))] = *value;
    }
    return bindings;
}

}  // namespace fxlens
