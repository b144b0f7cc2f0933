#include "core/readers/text/StrArguments.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <span>
#include <utility>

#include "core/base/Diagnostic.h"
#include "core/base/Strings.h"
#include "core/ops/Operator.h"
#include "core/syntax/Parser.h"

namespace fxlens {
namespace {

using Kind = Argument::Kind;

constexpr auto npos = std::string_view::npos;

/// Whether a bare word is a value of Python's, as against a string such as `tanh`.
bool isPython(const Expr& expr) {
    static constexpr std::array<std::string_view, 6> words{"None", "True", "False",
                                                           "inf",  "nan",  "Ellipsis"};
    switch (expr.kind) {
        case Expr::Kind::Number:
        case Expr::Kind::Repr: return true;
        case Expr::Kind::Name:
            return std::ranges::count(words, expr.text) > 0 || isSymbolName(expr.text);
        case Expr::Kind::Attribute: return expr.source.starts_with("torch.");
        case Expr::Kind::Call: return true;
        case Expr::Kind::Unary:
        case Expr::Kind::Binary: return std::ranges::all_of(expr.children, isPython);
        default: return false;
    }
}

bool isString(const Argument& argument) { return argument.kind() == Kind::String; }

/// An equation or a message that holds ", " was taken for several arguments.
void rejoinText(Call& call) {
    const std::string_view target = call.target.text();
    if (!contains(target, "einsum") && !contains(target, "assert") && !contains(target, "_check") &&
        !contains(target, "rearrange"))
        return;
    std::vector<Argument> args;
    for (auto at = call.args.begin(); at != call.args.end();) {
        const auto end = std::find_if_not(at, call.args.end(), isString);
        if (end == at) {
            args.push_back(std::move(*at++));
            continue;
        }
        args.push_back(
            Argument::string(joined(std::span(std::exchange(at, end), end), ", ",
                                    [](const Argument& part) { return part.name().text(); })));
    }
    call.args = std::move(args);
}

/// A device reads like a string; only its parameter tells them apart.
void restoreDevices(Call& call) {
    for (Argument& keyword : call.kwargs)
        if (keyword.name() == "device" && isString(keyword.items()[0]))
            keyword = Argument::keyword("device", deviceArgument(keyword.items()[0].name().text()));
    const Operator* op = std::ranges::any_of(call.args, isString) ? operatorOf(call) : nullptr;
    for (std::size_t i = 0; op && i < std::min(call.args.size(), op->schema.parameters.size()); ++i)
        if (isString(call.args[i]) && op->schema.parameters[i].type.starts_with("Device"))
            call.args[i] = deviceArgument(call.args[i].name().text());
}

}  // namespace

Argument deviceArgument(std::string_view device) {
    const auto parts = split(device, ':');
    std::vector<Argument> fields{Argument::keyword("type", Argument::string(parts[0]))};
    if (const auto index = parts.size() > 1 ? toInteger(parts[1]) : std::nullopt)
        fields.push_back(Argument::keyword("index", Argument::integer(*index)));
    return Argument::construct("device", std::move(fields));
}

Name functionNamed(std::string_view name) {
    return name.starts_with("_operator.") ? name.substr(1) : withoutPrefix(name, "builtins.");
}

void StrArguments::read(std::string_view args, std::string_view kwargs, Call& call) const {
    const auto marksIn = [](std::string_view text) {
        return std::ranges::count_if(text, [](char c) { return c == ',' || c == '[' || c == '('; });
    };
    requireFewTokens(2 * static_cast<std::size_t>(marksIn(args) + marksIn(kwargs)), line_);
    for (const std::string_view item : itemsOf(args)) call.args.push_back(one(item));
    std::vector<Argument> pairs = entries(kwargs, 0);
    for (std::size_t i = 0; i < pairs.size(); i += 2)
        call.kwargs.push_back(Argument::keyword(pairs[i].name(), std::move(pairs[i + 1])));
    rejoinText(call);
    restoreDevices(call);
}

Argument StrArguments::one(std::string_view text, int depth) const {
    if (depth > kMaxNesting)
        throw InputError(line_,
                         fmt::format("the expression nests deeper than {} levels", kMaxNesting));
    if (text.starts_with('%') && isIdentifier(text.substr(1))) {
        const auto node = scope_.find(text.substr(1));
        if (node != scope_.end()) return node->second;
        throw InputError(line_,
                         fmt::format("'{}' is not defined", abbreviated(text.substr(1), 60)));
    }
    const std::string_view inside = text.size() < 2 ? text : text.substr(1, text.size() - 2);
    if (text.starts_with('{') && text.ends_with('}'))
        return Argument::dict(entries(inside, depth + 1));
    const bool list = text.starts_with('[') && text.ends_with(']');
    // A tuple of one has a comma, and `(s0//2) + (s1//2)` has none between its outer brackets.
    const bool tuple = text.starts_with('(') && text.ends_with(')') &&
                       (inside.empty() || contains(inside, ",")) &&
                       (inside.find(')') == npos || inside.find('(') < inside.find(')'));
    if (!list && !tuple) return atom(text);
    std::vector<Argument> items;
    for (const std::string_view item : itemsOf(inside)) items.push_back(one(item, depth + 1));
    return list ? Argument::list(std::move(items)) : Argument::tuple(std::move(items));
}

std::vector<std::string_view> StrArguments::itemsOf(std::string_view text) const {
    std::vector<std::string_view> items;
    std::size_t start = 0;
    int depth = 0;
    for (std::size_t i = 0; i < text.size(); ++i) {
        const char c = text[i];
        if (c == '(' || c == '[' || c == '{') ++depth;
        if ((c == ')' || c == ']' || c == '}') && --depth < 0)
            throw InputError(line_, fmt::format("'{}' closes nothing", c));
        // Without a blank after it, a comma is part of a string: `ij,jk->ik`.
        if (c != ',' || depth > 0 || (i + 1 < text.size() && text[i + 1] != ' ')) continue;
        items.push_back(trimmed(text.substr(start, i - start)));
        start = i + 1;
    }
    if (depth > 0) throw InputError(line_, "a bracket is never closed");
    if (const std::string_view last = trimmed(text.substr(start)); !last.empty())
        items.push_back(last);
    return items;
}

std::vector<Argument> StrArguments::entries(std::string_view text, int depth) const {
    std::vector<Argument> pairs;
    for (const std::string_view item : itemsOf(text)) {
        const auto colon =
            item.ends_with(':') ? std::min(item.find(": "), item.size() - 1) : item.find(": ");
        if (colon != npos) {
            const std::string_view key = item.substr(0, colon);
            const auto number = depth > 0 ? toInteger(key) : std::nullopt;
            pairs.push_back(number ? Argument::integer(*number) : Argument::string(key));
            pairs.push_back(one(trimmed(item.substr(colon + 1)), depth));
        } else if (!pairs.empty() && isString(pairs.back())) {
            pairs.back() =
                Argument::string(fmt::format("{}, {}", pairs.back().name().text(), item));
        } else {
            throw InputError(
                line_, fmt::format("expected `name: value`, found '{}'", abbreviated(item, 40)));
        }
    }
    return pairs;
}

Argument StrArguments::atom(std::string_view text) const {
    if (const auto number = toInteger(text)) return Argument::integer(*number);
    if (text.starts_with(kCutListMark)) return Argument::verbatim(text);
    try {
        const Expr expr = Parser(text, line_).expressionLine();
        if (isPython(expr) && !contains(text, "#")) return CallReader(scope_).argument(expr);
        // str() of an operator leaves out `torch.ops.`.
        if (std::ranges::count(expr.dottedName(), '.') == 2)
            return Argument::verbatim("torch.ops." + std::string(text));
    } catch (const InputError&) {
        if (text.starts_with("slice(")) throw;
    }
    return Argument::string(text);
}

}  // namespace fxlens
