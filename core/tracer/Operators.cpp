// Python's operators, on numbers, sizes, containers and tensors.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <compare>

#include "core/base/Strings.h"
#include "core/ir/print/PythonOperators.h"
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
    if (op == "**") return std::pow(a, b);
    if (op != "/" && op != "//" && op != "%") return std::nullopt;
    if (b == 0) python.raise("division by zero");
    return op == "/" ? a / b : op == "//" ? std::floor(a / b) : a - b * std::floor(a / b);
}

std::partial_ordering order(const Interpreter& python, std::string_view op, const Object& a,
                            const Object& b) {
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
    if (container.native()) return container.native()->hasItem(python, item);
    if (container.isString() && item.isString()) return contains(container.name(), item.name());
    return std::ranges::any_of(python.iterate(container),
                               [&](const Object& other) { return item.equals(other); });
}

bool compare(Interpreter& python, std::string_view op, const Object& a, const Object& b) {
    if (op == "in" || op == "not in") return isMember(python, a, b) == (op == "in");
    if (op == "==" || op == "!=") return a.equals(b) == (op == "==");
    if (op.starts_with("is"))
        return (a.equals(b) && a.argument().kind() == b.argument().kind()) == (op == "is");
    const std::partial_ordering result = order(python, op, a, b);
    return op == "<"    ? std::is_lt(result)
           : op == "<=" ? std::is_lteq(result)
           : op == ">"  ? std::is_gt(result)
                        : std::is_gteq(result);
}

Object sliceOf(const Interpreter& python, const Object& sequence, const Object::Items& bounds) {
    const auto count = std::ssize(sequence.items());
    const auto integer = [&](const Object& bound) {
        if (!bound.argument().asInteger()) python.raise("a slice needs integers");
        return std::clamp(*bound.argument().asInteger(), -count - 1, count + 1);
    };
    const std::int64_t step = bounds[2].isNone() ? 1 : integer(bounds[2]);
    if (step == 0) python.raise("a slice's step cannot be zero");
    const std::int64_t low = step < 0 ? -1 : 0;
    const auto edge = [&](const Object& bound, bool atLowEnd) {
        if (bound.isNone()) return atLowEnd ? low : low + count;
        return std::clamp(integer(bound) + (integer(bound) < 0 ? count : 0), low, low + count);
    };
    Object::Items items;
    for (std::int64_t i = edge(bounds[0], step > 0), stop = edge(bounds[1], step < 0);
         step > 0 ? i < stop : i > stop; i += step)
        items.push_back(sequence.items()[static_cast<std::size_t>(i)]);
    return Object::container(sequence.kind(), std::move(items));
}

}  // namespace

bool isComparison(std::string_view op) {
    return op == "==" || op == "!=" || op == "<" || op == "<=" || op == ">" || op == ">=" ||
           op.starts_with("is") || op.ends_with("in");
}

Object unary(Interpreter& python, std::string_view op, const Object& operand) {
    if (op == "not") return Object::boolean(!python.isTrue(operand));
    if (op == "+") return operand;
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
    if (left.asSize() && right.asSize())
        if (auto result = onSizes(op, *left.asSize(), *right.asSize())) return std::move(*result);
    if (left.isNumber() && right.isNumber())
        if (const auto result =
                onReals(python, op, *left.argument().asNumber(), *right.argument().asNumber()))
            return Object::real(*result);
    if (left.kind() == Kind::Size || right.kind() == Kind::Size)
        python.raise(
            fmt::format("{} {} {} depends on a symbolic size", left.repr(), op, right.repr()));

    Object::Items items;
    if (op == "+" && left.isSequence() && right.isSequence()) {
        items = left.items();
        std::ranges::copy(right.items(), std::back_inserter(items));
    } else if (op == "*" && left.isSequence() && right.argument().asInteger()) {
        for (auto count = *right.argument().asInteger(); count > 0; --count) {
            python.spend(Interpreter::kMaxSteps / Object::kMaxWeight * left.weight() / 2);
            std::ranges::copy(left.items(), std::back_inserter(items));
        }
    } else {
        refuse(python, op, left, right);
    }
    return Object::container(left.kind(), std::move(items));
}

Object subscript(Interpreter& python, const Object& object, const Object& key) {
    const auto& items = object.items();
    const auto index = key.argument().asInteger();
    python.spend(items.size());
    if (object.native()) return object.native()->item(python, key);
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
    if (object.kind() == Kind::Dict) {
        for (std::size_t i = items.size(); i > 0; i -= 2)
            if (items[i - 2].equals(key)) return items[i - 1];
    } else if (object.isSequence() && key.kind() == Kind::Slice && key.items().size() == 3) {
        return sliceOf(python, object, key.items());
    } else if (object.isSequence() && index && *index >= -std::ssize(items) &&
               *index < std::ssize(items)) {
        return items[static_cast<std::size_t>(*index < 0 ? *index + std::ssize(items) : *index)];
    }
    python.raise(fmt::format("{} has no item {}", object.repr(), key.repr()));
}

}  // namespace fxlens::python
