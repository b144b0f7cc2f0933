// Python's operators, on numbers, sizes, containers and tensors.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <compare>

#include "core/base/Strings.h"
#include "core/ir/print/PythonOperators.h"
#include "core/tracer/Iteration.h"
#include "core/tracer/PythonLibrary.h"
#include "core/tracer/Trace.h"

namespace fxlens::python {
namespace {

using Kind = Object::Kind;

[[noreturn]] void refuse(const Interpreter& python, std::string_view op, const Object& a,
                         const Object& b) {
    python.fail(fmt::format("'{}' between {} and {} is not supported", op, a.repr(), b.repr()));
}

Object onTensors(Interpreter& python, std::string_view op, const Object& a, const Object& b) {
    const auto* found = std::ranges::find(kPythonOperators, op, &PythonOperator::symbol);
    if (found == kPythonOperators.end()) refuse(python, op, a, b);
    const std::string_view direct = found->onTensors, reflected = found->reflected;
    return a.isTensor() || reflected.empty() ? callFunction(python, direct, {{a, b}})
                                             : callFunction(python, reflected, {{b, a}});
}

std::optional<std::int64_t> onIntegers(const Interpreter& python, std::string_view op,
                                       std::int64_t a, std::int64_t b) {
    if (op == "&") return a & b;
    if (op == "|") return a | b;
    if (op == "^") return a ^ b;
    if ((op == ">>" || op == "<<") && b < 0) python.raise("the shift is negative", "ValueError");
    if (op == ">>") return a >> std::min<std::int64_t>(b, 63);
    if (op == "**" && b > 64) python.fail("only whole numbers of up to 64 bits are supported");
    if (op != "//" && op != "%") return std::nullopt;
    if (b == 0) python.raise("division by zero", "ZeroDivisionError");
    if (b == -1) return op == "%" ? 0 : (Sym(a) * -1).constant();
    const bool roundsDown = a % b != 0 && (a < 0) != (b < 0);
    return op == "//" ? a / b - (roundsDown ? 1 : 0) : a % b + (roundsDown ? b : 0);
}

std::optional<Object> onSizes(std::string_view op, const Sym& a, const Sym& b) {
    if (op == "+") return Object::size(a + b);
    if (op == "-") return Object::size(a - b);
    if (op == "*") return Object::size(a * b);
    if (op == "//") return Object::size(Sym::apply("FloorDiv", {a, b}));
    if (op == "%") return Object::size(Sym::apply("Mod", {a, b}));
    const std::int64_t count = b.constant().value_or(-1);
    if ((op != "**" && op != "<<") || count < 0 || count > 64) return std::nullopt;
    Sym result = op == "**" ? Sym(1) : a;
    for (std::int64_t i = 0; i < count; ++i) result = result * (op == "**" ? a : Sym(2));
    return Object::size(result);
}

std::optional<double> onReals(const Interpreter& python, std::string_view op, double a, double b) {
    if (op == "+") return a + b;
    if (op == "-") return a - b;
    if (op == "*") return a * b;
    if (op == "**") {
        if (a == 0 && b < 0) python.raise("division by zero", "ZeroDivisionError");
        const double power = std::pow(a, b);
        if (!std::isfinite(power) && std::isfinite(a) && std::isfinite(b))
            python.fail("the power is complex or too large");
        return power;
    }
    if (op != "/" && op != "//" && op != "%") return std::nullopt;
    if (b == 0) python.raise("division by zero", "ZeroDivisionError");
    if (op == "/") return a / b;
    // The remainder is exact, where the floor of a rounded quotient can be off by one.
    double remainder = std::fmod(a, b);
    const bool wraps = remainder != 0 && (remainder < 0) != (b < 0);
    const double quotient = std::round((a - remainder) / b) - (wraps ? 1 : 0);
    remainder = remainder == 0 ? std::copysign(0.0, b) : remainder + (wraps ? b : 0);
    return op == "%" ? remainder : quotient == 0 ? std::copysign(0.0, a / b) : quotient;
}

std::optional<Object> onNumbers(const Interpreter& python, std::string_view op, const Object& a,
                                const Object& b) {
    const auto left = a.asSize(), right = b.asSize();
    if (left && right && left->constant() && right->constant())
        if (const auto result = onIntegers(python, op, *left->constant(), *right->constant())) {
            const bool logical = a.argument().kind() == Argument::Kind::Bool &&
                                 b.argument().kind() == Argument::Kind::Bool && contains("&|^", op);
            return logical ? Object::boolean(*result != 0) : Object::integer(*result);
        }
    if (left && right)
        if (auto result = onSizes(op, *left, *right)) return result;
    if (!a.isNumber() || !b.isNumber()) return std::nullopt;
    const auto result = onReals(python, op, *a.argument().asNumber(), *b.argument().asNumber());
    return result ? std::optional(Object::real(*result)) : std::nullopt;
}

Object onCollections(Interpreter& python, std::string_view op, const Object& a, const Object& b) {
    const auto isSet = [](const Object& x) {
        return x.kind() == Kind::Set || x.kind() == Kind::Keys;
    };
    if (op == "*" && a.asSize() && !b.asSize()) return onCollections(python, op, b, a);
    if (op == "+" && a.isString() && b.isString()) return makeString(python, a.name() + b.name());
    if (op == "|" && ((isSet(a) && isSet(b)) || (a.kind() == Kind::Dict && b.kind() == Kind::Dict)))
        return unionOf(python, a, b);
    // `int | None` is only ever given to isinstance(), which takes a tuple alike.
    if (op == "|" && b.kind() == Kind::Symbol &&
        (a.kind() == Kind::Symbol || (a.kind() == Kind::Tuple && !a.items().empty() &&
                                      a.items().back().kind() == Kind::Symbol)))
        return Object::tuple({a, b});
    Object::Items items;
    if ((op == "&" || op == "-") && isSet(a) && isSet(b)) {
        for (const Object& item : a.items())
            if (hasItem(python, b, item) == (op == "&")) items.push_back(item);
        return makeSet(python, items);
    }
    if (op == "+" && a.isSequence() && a.kind() == b.kind()) {
        items = a.items();
        std::ranges::copy(b.items(), std::back_inserter(items));
    } else if (op == "*" && (a.isSequence() || a.isString()) && b.asSize()) {
        std::string text;
        for (auto count = b.asSize()->constant().value_or(0); count > 0; --count) {
            python.spend(Interpreter::kMaxSteps / Object::kMaxWeight * a.weight() / 2 +
                         a.name().size());
            std::ranges::copy(a.items(), std::back_inserter(items));
            text += a.name();
        }
        if (a.isString()) return makeString(python, text);
    } else {
        refuse(python, op, a, b);
    }
    return Object::container(a.kind(), std::move(items));
}

std::partial_ordering order(const Interpreter& python, std::string_view op, const Object& a,
                            const Object& b) {
    if (a.isString() && b.isString()) return a.name() <=> b.name();
    if (a.isSequence() && a.kind() == b.kind()) {
        const auto [x, y] = std::ranges::mismatch(a.items(), b.items(), &Object::equals);
        if (x == a.items().end() || y == b.items().end())
            return a.items().size() <=> b.items().size();
        return order(python, op, *x, *y);
    }
    const auto left = a.asSize();
    const auto right = b.asSize();
    if (left && right && left->constant() && right->constant())
        return *left->constant() <=> *right->constant();
    if (a.isNumber() && b.isNumber()) return *a.argument().asNumber() <=> *b.argument().asNumber();
    if (!left || !right) refuse(python, op, a, b);
    if (const auto difference = (*left - *right).constant()) return *difference <=> 0;
    // PyTorch specialises on sizes 0 and 1.
    if (right->constant().value_or(2) < 2) return std::partial_ordering::greater;
    if (left->constant().value_or(2) < 2) return std::partial_ordering::less;
    python.raise(fmt::format("{} {} {} depends on a symbolic size", a.repr(), op, b.repr()));
}

bool isMember(Interpreter& python, const Object& item, const Object& container) {
    if (container.isContainer()) return hasItem(python, container, item);
    if (container.isString() && item.isString()) return contains(container.name(), item.name());
    if (container.isString()) refuse(python, "in", item, container);
    if (container.native() && !isIterator(container) && !container.native()->asTuple())
        return container.native()->hasItem(python, item);
    const Pull pull = pullFrom(python, container);
    while (const auto other = pull(python))
        if (item.equals(*other)) return true;
    return false;
}

/// A setting, or something of a module that is not torch: it may well be a number or a string.
bool hasUnknownValue(const Object& object) {
    const std::string& name = object.name();
    return object.kind() == Kind::Symbol && contains(name, ".") && !contains(name, "ops.") &&
           (contains(name, "config.") ||
            !(name.starts_with("torch.") || name.starts_with("operator.") ||
              name.starts_with("math.")));
}

bool compare(Interpreter& python, std::string_view op, const Object& a, const Object& b) {
    if (op == "in" || op == "not in") return isMember(python, a, b) == (op == "in");
    for (const auto& [unknown, other] : {std::pair(&a, &b), std::pair(&b, &a)})
        if (hasUnknownValue(*unknown) && other->kind() == Kind::Constant && !other->isNone())
            python.fail("the value of " + unknown->name() + " is not known");
    if (op == "==" || op == "!=") return a.equals(b) == (op == "==");
    if (op.starts_with("is")) return a.isSameAs(b) == (op == "is");
    const std::partial_ordering result = order(python, op, a, b);
    return op == "<"    ? std::is_lt(result)
           : op == "<=" ? std::is_lteq(result)
           : op == ">"  ? std::is_gt(result)
                        : std::is_gteq(result);
}

}  // namespace

bool isComparison(std::string_view op) {
    return op == "==" || op == "!=" || op == "<" || op == "<=" || op == ">" || op == ">=" ||
           op.starts_with("is") || op.ends_with("in");
}

Object unary(Interpreter& python, std::string_view op, const Object& operand) {
    if (op == "not") return Object::boolean(!python.isTrue(operand));
    if (op == "+" && operand.asSize()) return Object::size(*operand.asSize());
    if (op == "+" && (operand.isNumber() || operand.isTensor())) return operand;
    if (op == "~" && operand.asSize()) return Object::size(Sym(-1) - *operand.asSize());
    if (operand.isTensor() && op[0] != '*')
        return callFunction(python, op == "-" ? "neg" : "bitwise_not", {{operand}});
    if (op == "-" && operand.asSize()) return Object::size(*operand.asSize() * -1);
    if (op == "-" && operand.isNumber()) return Object::real(-*operand.argument().asNumber());
    python.fail(fmt::format("'{}' on {} is not supported", op, operand.repr()));
}

Object binary(Interpreter& python, std::string_view op, const Object& left, const Object& right) {
    const bool onValues =
        !op.starts_with("is") && !op.ends_with("in") && !left.isNone() && !right.isNone();
    if (onValues && (left.isTensor() || right.isTensor()))
        return onTensors(python, op, left, right);
    if (isComparison(op)) return Object::boolean(compare(python, op, left, right));
    if (auto result = onNumbers(python, op, left, right)) return std::move(*result);
    if (left.kind() == Kind::Size || right.kind() == Kind::Size)
        python.raise(
            fmt::format("{} {} {} depends on a symbolic size", left.repr(), op, right.repr()));
    return onCollections(python, op, left, right);
}

Object subscript(Interpreter& python, const Object& object, const Object& key) {
    const auto index = key.argument().asInteger();
    if (object.native()) {
        const auto tuple = object.native()->asTuple();
        return tuple ? itemOf(python, *tuple, key) : object.native()->item(python, key);
    }
    if (object.isTensor()) {
        if (index && *index >= 0 && *index < 64 && python.trace().isOpaque(object))
            return python.trace()
                .resultsOf(python, object, static_cast<std::size_t>(*index) + 1)
                .back();
        return callFunction(python, "getitem", {{object, key}});
    }
    // Such as Inductor's own pass_patterns[1].
    if (object.kind() == Kind::Symbol)
        return Object::symbol(object.name() + "[" + key.repr() + "]");
    if (!object.isString()) return itemOf(python, object, key);
    const Object part = itemOf(python, charactersOf(python, object), key);
    return part.isString() ? part : makeString(python, joined(part.items(), "", &Object::name));
}

}  // namespace fxlens::python
