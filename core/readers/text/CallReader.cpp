#include "core/readers/text/CallReader.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "core/base/Diagnostic.h"
#include "core/base/Overloaded.h"
#include "core/base/Strings.h"
#include "core/ir/Targets.h"
#include "core/ir/print/PythonOperators.h"
#include "core/syntax/Literals.h"

namespace fxlens {
namespace {

using Kind = Expr::Kind;
using Form = PythonOperator::Form;

[[noreturn]] void refuse(const Expr& expr, std::string_view why) {
    std::string_view source = expr.source;
    throw InputError(expr.line, fmt::format("'{}' {}", abbreviated(takeLine(source), 60), why));
}

Name operatorTarget(const Expr& where, std::string_view symbol, Form form) {
    for (const PythonOperator& op : kPythonOperators)
        if (op.symbol == symbol && op.form == form) return op.target;
    refuse(where, "is not an operation that FX prints");
}

/// "a.0.b" for `getattr(self.a, "0").b`; empty for `self`; nothing if it is not rooted at `self`.
std::optional<std::string> modulePath(const Expr& expr) {
    if (expr.isName("self")) return std::string();
    const auto& parts = expr.children;
    const bool byString = expr.kind == Kind::Call && parts.size() == 3 &&
                          parts[0].isName("getattr") && parts[2].kind == Kind::String;
    if (!byString && expr.kind != Kind::Attribute) return std::nullopt;
    auto path = modulePath(parts[byString ? 1 : 0]);
    if (!path) return std::nullopt;
    if (!path->empty()) *path += '.';
    return *path + (byString ? stringValue(parts[2]) : std::string(expr.text));
}

Argument number(const Expr& digits, bool negative) {
    return std::visit(
        Overloaded{[](std::int64_t value) { return Argument::integer(value); },
                   [](double value) { return Argument::real(value); },
                   [&](std::monostate) {
                       return Argument::verbatim((negative ? "-" : "") + std::string(digits.text));
                   }},
        numberValue(digits, negative));
}

}  // namespace

bool isSymbolName(std::string_view name) {
    const auto digits = name.find_first_of("0123456789");
    if (digits == std::string_view::npos || !toInteger(name.substr(digits))) return false;
    const std::string_view prefix = name.substr(0, digits);
    return prefix == "s" || prefix == "u" || prefix == "zf" || prefix == "zuf";
}

Call CallReader::call(const Expr& expr) const {
    if (const auto path = modulePath(expr); path && !path->empty()) return {Op::GetAttr, *path};
    switch (expr.kind) {
        case Kind::Call: return invocation(expr);
        case Kind::Unary:
        case Kind::Binary: return operation(expr);
        case Kind::Subscript: return {Op::CallFunction, target::kGetItem, arguments(expr.children)};
        case Kind::Attribute:
            return {Op::CallFunction,
                    target::kGetAttr,
                    {argument(expr.children[0]), Argument::string(expr.text)}};
        default: refuse(expr, "is not a call, so it makes no node");
    }
}

Call CallReader::inPlaceCall(const Statement& statement) const {
    const Expr& left = statement.targets[0];
    if (statement.kind == Statement::Kind::Augmented)
        return {Op::CallFunction,
                operatorTarget(left, statement.op, Form::InPlace),
                {argument(left), argument(statement.value)}};
    Call result{Op::CallFunction, target::kSetItem, arguments(left.children)};
    result.args.push_back(argument(statement.value));
    return result;
}

Call CallReader::invocation(const Expr& expr) const {
    const Expr& callee = expr.children[0];
    Call result;
    if (const auto path = modulePath(callee); path && !path->empty()) {
        result = {Op::CallModule, *path};
    } else if (callee.kind == Kind::Attribute && callee.children[0].kind != Kind::Attribute &&
               (callee.children[0].kind != Kind::Name || mentionsLocal(callee))) {
        result = {Op::CallMethod, callee.text, {argument(callee.children[0])}};
    } else {
        const std::string function = callee.dottedName();
        if (function.empty() || mentionsLocal(callee))
            refuse(callee, "cannot be called in an FX graph");
        // `y.relu()` with y undefined must not pass for a function of some module y.
        const std::string_view module = std::string_view(function).substr(0, function.find('.'));
        if (callee.kind == Kind::Attribute && callee.children[0].kind == Kind::Name &&
            module != "torch" && module != "operator" && module != "math" && module != "F")
            refuse(callee.children[0], "is not defined");
        result.target = function;
    }
    result.args.reserve(expr.children.size());
    for (std::size_t i = 1; i < expr.children.size(); ++i) {
        const Expr& given = expr.children[i];
        (given.kind == Kind::Keyword ? result.kwargs : result.args).push_back(argument(given));
    }
    return result;
}

Call CallReader::operation(const Expr& expr) const {
    const Expr& first = expr.children[0];
    // FX prints pow(-2, x) without brackets.
    if (expr.kind == Kind::Unary && expr.text == "-" && first.kind == Kind::Binary &&
        first.text == "**" && first.children[0].kind == Kind::Number)
        return {Op::CallFunction,
                "operator.pow",
                {number(first.children[0], true), argument(first.children[1])}};
    const Form form = expr.kind == Kind::Unary ? Form::Prefix : Form::Infix;
    return {Op::CallFunction, operatorTarget(expr, expr.text, form), arguments(expr.children)};
}

Argument CallReader::argument(const Expr& expr) const {
    switch (expr.kind) {
        case Kind::Name: return name(expr);
        case Kind::Number: return number(expr, false);
        case Kind::String: return Argument::string(stringValue(expr));
        case Kind::List: return Argument::list(arguments(expr.children));
        case Kind::Tuple: return Argument::tuple(arguments(expr.children));
        case Kind::Dict: return Argument::dict(arguments(expr.children));
        case Kind::Slice: return Argument::construct("slice", arguments(expr.children));
        case Kind::Keyword: return Argument::keyword(expr.text, argument(expr.children[0]));
        case Kind::Call: return construct(expr);
        case Kind::Unary:
            if (expr.text != "-") break;
            if (expr.children[0].kind == Kind::Number) return number(expr.children[0], true);
            if (expr.children[0].isName("inf"))
                return Argument::real(-std::numeric_limits<double>::infinity());
            break;
        default: break;
    }
    if (mentionsLocal(expr)) refuse(expr, "is nested; FX gives each operation a line of its own");
    const bool arithmetic = expr.kind == Kind::Binary || expr.kind == Kind::Unary;
    const std::string text(expr.source);
    return Argument::verbatim(arithmetic && contains(text, "\n") ? "(" + text + ")" : text);
}

Argument CallReader::name(const Expr& expr) const {
    if (const auto local = scope_.find(expr.text); local != scope_.end()) return local->second;
    if (expr.text == "None") return {};
    if (expr.text == "True" || expr.text == "False") return Argument::boolean(expr.text == "True");
    if (expr.text == "inf") return Argument::real(std::numeric_limits<double>::infinity());
    if (expr.text == "nan") return Argument::real(std::numeric_limits<double>::quiet_NaN());
    if (expr.text == "..." || expr.text == "Ellipsis") return Argument::verbatim("Ellipsis");
    if (isSymbolName(expr.text) || expr.text == "NoneType") return Argument::verbatim(expr.text);
    refuse(expr, "is not defined");
}

Argument CallReader::construct(const Expr& expr) const {
    const std::string callee = expr.children[0].dottedName();
    if (callee.empty() || callee.starts_with("torch.ops.") || mentionsLocal(expr.children[0]))
        refuse(expr, "is nested; FX gives each operation a line of its own");
    return Argument::construct(callee, arguments(expr.children, 1));
}

std::vector<Argument> CallReader::arguments(const std::vector<Expr>& exprs,
                                            std::size_t from) const {
    std::vector<Argument> result;
    result.reserve(exprs.size());
    for (std::size_t i = from; i < exprs.size(); ++i) result.push_back(argument(exprs[i]));
    return result;
}

bool CallReader::mentionsLocal(const Expr& expr) const {
    if (expr.kind == Kind::Name) return scope_.contains(expr.text);
    return std::ranges::any_of(expr.children,
                               [this](const Expr& child) { return mentionsLocal(child); });
}

}  // namespace fxlens
