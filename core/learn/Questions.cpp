#include "core/learn/Questions.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <functional>

#include "core/base/Diagnostic.h"
#include "core/base/Strings.h"
#include "core/ops/meta/Queries.h"
#include "core/syntax/Literals.h"
#include "core/syntax/Parser.h"

namespace fxlens::learn {
namespace {

using Function = std::function<double(const Expr& call)>;

[[noreturn]] void refuse(const Expr& expr, std::string_view cause) {
    throw InputError(expr.line, fmt::format("'{}' {}", abbreviated(expr.source, 60), cause));
}

double arithmetic(const Expr& expr, const Function& function) {
    const auto operand = [&](std::size_t i) { return arithmetic(expr.children[i], function); };
    if (expr.kind == Expr::Kind::Number) {
        const auto value = numberValue(expr);
        if (const auto* integer = std::get_if<std::int64_t>(&value))
            return static_cast<double>(*integer);
        if (const auto* real = std::get_if<double>(&value)) return *real;
    } else if (expr.kind == Expr::Kind::Unary && (expr.text == "-" || expr.text == "+")) {
        return expr.text == "-" ? -operand(0) : operand(0);
    } else if (expr.kind == Expr::Kind::Binary) {
        if (expr.text == "+") return operand(0) + operand(1);
        if (expr.text == "-") return operand(0) - operand(1);
        if (expr.text == "*") return operand(0) * operand(1);
        if (expr.text == "/") return operand(0) / operand(1);
        if (expr.text == "**") return std::pow(operand(0), operand(1));
    } else if (expr.kind == Expr::Kind::Call && function) {
        return function(expr);
    }
    refuse(expr, "is not a number");
}

double numberIn(std::string_view text, int line, const Function& function) {
    const Expr expr = Parser(text, line).expressionLine();
    const double value = arithmetic(expr, function);
    if (!std::isfinite(value)) refuse(expr, "is not a finite number");
    return value;
}

std::vector<Expr> itemsIn(std::string_view text, int line) {
    Expr expr = Parser(text, line).expressionLine();
    return expr.kind == Expr::Kind::Tuple ? std::move(expr.children) : std::vector{expr};
}

bool calls(const Expr& expr, std::string_view function, std::size_t arguments = 1) {
    return expr.kind == Expr::Kind::Call && expr.children[0].isName(function) &&
           expr.children.size() == arguments + 1;
}

bool isThousandsComma(std::string_view text, std::size_t at) {
    const auto isDigit = [&](std::size_t i) {
        return i < text.size() && std::isdigit(static_cast<unsigned char>(text[i])) != 0;
    };
    return text[at] == ',' && isDigit(at - 1) && isDigit(at + 1) && isDigit(at + 2) &&
           isDigit(at + 3) && !isDigit(at + 4);
}

}  // namespace

NodeId Oracle::node(std::string_view name, int line) const {
    const NodeId id = graph_.find(std::string(name));
    if (id == NodeId::None)
        throw InputError(line, fmt::format("the graph has no node '{}'", abbreviated(name, 60)));
    return id;
}

std::set<NodeId> Oracle::nodes(std::string_view expression, int line) const {
    std::set<NodeId> all;
    for (const Expr& item : itemsIn(expression, line)) {
        if (item.kind == Expr::Kind::Name) {
            all.insert(node(item.text, line));
            continue;
        }
        if (!calls(item, "users") && !calls(item, "inputs") && !calls(item, "aliases"))
            refuse(item, "is not a node, users(node), inputs(node) or aliases(node)");
        const NodeId subject = node(item.children[1].source, line);
        for (const NodeId id : calls(item, "users")    ? graph_.users(subject)
                               : calls(item, "inputs") ? graph_.inputs(subject)
                                                       : aliasesOf(graph_, metadata_, subject))
            if (id != subject) all.insert(id);
    }
    if (all.empty()) throw InputError(line, "no node is a right answer");
    return all;
}

double Oracle::number(std::string_view expression, int line) const {
    const auto known = [](const Expr& call, const std::optional<Sym>& amount) {
        if (!amount || !amount->constant()) refuse(call, "is not known as a number in this graph");
        return static_cast<double>(*amount->constant());
    };
    return numberIn(expression, line, [&](const Expr& call) {
        const auto argument = [&](std::size_t i) { return node(call.children[i].source, line); };
        if (const bool flops = call.children[0].isName("flops");
            flops || call.children[0].isName("bytes")) {
            double sum = 0;
            for (std::size_t i = 1; i < call.children.size(); ++i)
                sum += known(call, flops ? metadata_[argument(i)].flops
                                         : bytesOf(metadata_.value(argument(i))));
            return sum;
        }
        if (!calls(call, "offset") && !calls(call, "size", 2) && !calls(call, "stride", 2))
            refuse(call,
                   "is not flops(a, ...), bytes(a, ...), size(a, d), stride(a, d) or offset(a)");
        const TensorMeta* tensor = metadata_.value(argument(1)).tensor();
        if (!tensor) refuse(call, "is not about a tensor");
        if (calls(call, "offset")) return known(call, tensor->offset);
        const Sizes sizes =
            calls(call, "size", 2) ? tensor->shape : tensor->stride.value_or(Sizes());
        const auto dimension = toInteger(call.children[2].source);
        if (!dimension || *dimension < 0 || *dimension >= std::ssize(sizes))
            refuse(call, "names no dimension of that tensor");
        return known(call, sizes[static_cast<std::size_t>(*dimension)]);
    });
}

std::string Oracle::whyNot(std::string_view expression, NodeId id) const {
    const std::vector<Expr> items = itemsIn(expression, 1);
    if (items.size() != 1 || items[0].kind != Expr::Kind::Call) return {};
    const std::string_view subject = items[0].children[1].source;
    const std::string& name = graph_[id].name;
    if (name == subject) return "Leave out " + name + " itself.";
    if (calls(items[0], "users")) return fmt::format("{} does not read {}.", name, subject);
    if (calls(items[0], "inputs")) return fmt::format("{} does not read {}.", subject, name);
    return fmt::format("{} is not in the storage of {}.", name, subject);
}

double typedNumber(std::string_view text) {
    std::string python;
    for (std::size_t at = 0; at < text.size(); ++at) {
        if (text.substr(at).starts_with("×") || text.substr(at).starts_with("·")) {
            python += '*';
            ++at;  // both take two bytes
        } else if (text[at] == '^') {
            python += "**";
        } else if (!isThousandsComma(text, at)) {
            python += text[at];
        }
    }
    return numberIn(trimmed(python), 1, {});
}

}  // namespace fxlens::learn
