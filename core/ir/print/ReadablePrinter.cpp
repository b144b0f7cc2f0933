#include "core/ir/print/ReadablePrinter.h"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "core/base/Strings.h"
#include "core/ir/Targets.h"
#include "core/ir/print/Annotation.h"
#include "core/ir/print/Comment.h"
#include "core/ir/print/PythonOperators.h"
#include "core/syntax/Lexer.h"
#include "core/syntax/Literals.h"

namespace fxlens {
namespace {

using Form = PythonOperator::Form;

std::string printItems(const Graph& graph, std::span<const Argument> items) {
    return joined(items, ", ", [&](const Argument& item) { return printArgument(graph, item); });
}

/// "(a, b, key = c)": FX puts spaces around the `=` of a node's own keywords only.
std::string printArguments(const Graph& graph, const Call& call, std::size_t from = 0) {
    std::string text = printItems(graph, std::span(call.args).subspan(from));
    for (const Argument& keyword : call.kwargs)
        text += fmt::format("{}{} = {}", text.empty() ? "" : ", ", keyword.name().text(),
                            printArgument(graph, keyword.items()[0]));
    return "(" + text + ")";
}

std::string printModulePath(std::string_view path) {
    std::string text = "self";
    for (const std::string_view part : split(path, '.')) {
        const bool plain = part.find_first_of("\"\\\n") == std::string_view::npos;
        text = isIdentifier(part) ? fmt::format("{}.{}", text, part)
               : plain            ? fmt::format("getattr({}, \"{}\")", text, part)
                                  : fmt::format("getattr({}, {})", text, pythonRepr(part));
    }
    return text;
}

std::string printAnnotation(const Value& value) {
    const std::string annotation = annotationOf(value);
    if (annotation.empty()) return {};
    return (annotation.starts_with('"') ? ": " : " : ") + annotation;
}

std::string printFunctionCall(const Graph& graph, const Call& call, const std::string& left) {
    const auto operand = [&](std::size_t i) { return printArgument(graph, call.args[i]); };
    const std::size_t count = call.kwargs.empty() ? call.args.size() : 0;
    if (call.target == target::kGetItem && count == 2)
        return fmt::format("{} = {}[{}]", left, operand(0), operand(1));
    if (call.target == target::kSetItem && count == 3)
        return fmt::format("{1}[{2}] = {3};  {0} = {1}", left, operand(0), operand(1), operand(2));
    if (call.target == target::kGetAttr && count == 2 &&
        call.args[1].kind() == Argument::Kind::String && isIdentifier(call.args[1].name().text()))
        return fmt::format("{} = {}.{}", left, operand(0), call.args[1].name().text());

    const auto* op =
        std::ranges::find(kPythonOperators, call.target.text(), &PythonOperator::target);
    if (op == kPythonOperators.end() || count != (op->form == Form::Prefix ? 1 : 2))
        return fmt::format("{} = {}{}", left, call.target.text(), printArguments(graph, call));
    if (op->form == Form::Prefix) return fmt::format("{} = {}{}", left, op->symbol, operand(0));
    if (op->form == Form::Infix)
        return fmt::format("{} = {} {} {}", left, operand(0), op->symbol, operand(1));
    return fmt::format("{1} {2} {3};  {0} = {1}", left, operand(0), op->symbol, operand(1));
}

class ClassPrinter {
public:
    explicit ClassPrinter(const Graph& graph) : graph_(graph), lastUser_(graph.idLimit()) {}

    void print(SubgraphId subgraph, const std::string& indent) {
        const std::vector<NodeId> nodes = graph_.nodes(subgraph);
        for (const NodeId user : nodes)
            for (const NodeId input : graph_.inputs(user)) lastUser_[indexOf(input)] = user;

        text += fmt::format("{0}class {1}(torch.nn.Module):\n{0}    {2}\n", indent,
                            graph_.name(subgraph), signature(nodes));
        printBody(nodes, indent + "        ");
        for (const SubgraphId child : graph_.children(subgraph)) {
            text += '\n';
            print(child, indent + "    ");
        }
    }

    std::string text;

private:
    std::string signature(const std::vector<NodeId>& nodes) const {
        std::string line = "def forward(self";
        std::string returns;
        for (const NodeId id : nodes) {
            const Node& node = graph_[id];
            if (node.call.op == Op::Output) returns = annotationOf(node.stated);
            if (node.call.op != Op::Placeholder) continue;
            line += ", " + node.call.target.text() + printAnnotation(node.stated);
            if (!node.call.args.empty()) line += " = " + printArgument(graph_, node.call.args[0]);
        }
        return line + (returns.empty() ? "):" : ") -> " + returns + ":");
    }

    void printBody(const std::vector<NodeId>& nodes, const std::string& indent) {
        const std::size_t start = text.size();
        for (const NodeId id : nodes) {
            const Node& node = graph_[id];
            if (node.call.op != Op::Placeholder) continue;
            const std::string_view parameter =
                withoutPrefix(withoutPrefix(node.call.target.text(), "*"), "*");
            if (parameter != node.name)
                text += fmt::format("{}{} = {}\n", indent, node.name, parameter);
        }
        std::optional<std::pair<Name, Name>> comment;
        for (const NodeId id : nodes) {
            const Node& node = graph_[id];
            if (node.call.op == Op::Placeholder) continue;
            if (const std::pair said(node.origin.comment, node.origin.tags);
                node.call.op != Op::Output && comment != said) {
                comment = said;
                text += fmt::format("{}{}# {}\n", text.size() == start ? "" : "\n", indent,
                                    commentOf(node.origin));
            }
            text.append(indent).append(printStatement(graph_, id));
            if (node.call.op != Op::Output) printFrees(id);
            text += '\n';
        }
    }

    void printFrees(NodeId id) {
        std::string names;
        for (const NodeId input : graph_.inputs(id))
            if (lastUser_[indexOf(input)] == id) names.append(graph_[input].name).append(" = ");
        if (graph_.users(id).empty()) names.append(graph_[id].name).append(" = ");
        if (!names.empty()) text.append(";  ").append(names).append("None");
    }

    const Graph& graph_;
    std::vector<NodeId> lastUser_;
};

}  // namespace

std::string printArgument(const Graph& graph, const Argument& argument) {
    const auto& items = argument.items();
    switch (argument.kind()) {
        case Argument::Kind::None: return "None";
        case Argument::Kind::Bool: return argument.asNumber() == 0.0 ? "False" : "True";
        case Argument::Kind::Int: return std::to_string(argument.asInteger().value_or(0));
        case Argument::Kind::Float: return pythonRepr(argument.asNumber().value_or(0));
        case Argument::Kind::String: return pythonRepr(argument.name().text());
        case Argument::Kind::Node: return graph[argument.node()].name;
        case Argument::Kind::Verbatim: return argument.name().text();
        case Argument::Kind::List: return "[" + printItems(graph, items) + "]";
        case Argument::Kind::Tuple:
            return "(" + printItems(graph, items) + (items.size() == 1 ? ",)" : ")");
        case Argument::Kind::Construct:
            return argument.name().text() + "(" + printItems(graph, items) + ")";
        case Argument::Kind::Keyword:
            return argument.name().text() + "=" + printArgument(graph, items[0]);
        case Argument::Kind::Dict: break;
    }
    std::string entries;
    for (std::size_t i = 0; i < items.size(); ++i)
        entries += (i == 0 ? "" : i % 2 == 0 ? ", " : ": ") + printArgument(graph, items[i]);
    return "{" + entries + "}";
}

std::string printStatement(const Graph& graph, NodeId id, bool annotated) {
    const Node& node = graph[id];
    const Call& call = node.call;
    std::string left = node.name + (annotated ? printAnnotation(node.stated) : "");
    switch (call.op) {
        case Op::Placeholder: return left;
        case Op::Output: return "return " + printItems(graph, call.args);
        case Op::GetAttr: return left + " = " + printModulePath(call.target.text());
        case Op::CallModule:
            return left + " = " + printModulePath(call.target.text()) + printArguments(graph, call);
        case Op::CallMethod:
            return fmt::format("{} = {}.{}{}", left, printArgument(graph, call.args.at(0)),
                               call.target.text(), printArguments(graph, call, 1));
        case Op::CallFunction: break;
    }
    return printFunctionCall(graph, call, left);
}

std::string printReadable(const Graph& graph) {
    ClassPrinter printer(graph);
    printer.print(SubgraphId::Root, "");
    return std::move(printer.text);
}

}  // namespace fxlens
