#include "core/readers/text/ListingReader.h"

#include <algorithm>
#include <array>
#include <deque>

#include "core/base/Strings.h"
#include "core/ir/print/Annotation.h"
#include "core/ir/print/GraphLimits.h"
#include "core/ir/print/PythonOperators.h"
#include "core/readers/text/StrArguments.h"
#include "core/syntax/Parser.h"

namespace fxlens {
namespace {

constexpr auto npos = std::string_view::npos;
constexpr int kMaxWraps = 50;

/// A node whose arguments are still text, so that a use may precede its definition.
struct Row {
    std::string_view name;
    Op op = Op::Output;
    Name target = "output";
    std::string_view args, kwargs;
    Value stated;
    int line = 0;
};

template <class ReadArguments>
Graph graphOf(const std::vector<Row>& rows, MemoryBudget& memory, const Progress& progress,
              ReadArguments readArguments) {
    GraphBuilder builder("GraphModule");
    CallReader::Scope scope;
    for (std::size_t i = 0; i + 1 < rows.size(); ++i)
        if (!scope.emplace(rows[i].name, builder.upcomingId(i)).second)
            throw InputError(rows[i].line, fmt::format("'{}' is defined twice", rows[i].name));
    std::vector<Node> nodes;
    nodes.reserve(rows.size());
    for (const Row& row : rows) {
        progress.throwIfCancelled();
        Call call{row.op, row.target};
        readArguments(row, scope, call);
        memory.at(row.line).take(memoryOf(call));
        if (call.args.empty() && (row.op == Op::CallMethod || row.op == Op::Output))
            throw InputError(row.line, fmt::format("{} needs an argument", nameOf(row.op)));
        nodes.push_back({std::string(row.name), std::move(call), row.stated, {{}, row.line}});
    }
    for (int suffix = 1; scope.contains(nodes.back().name); ++suffix)
        nodes.back().name = fmt::format("output_{}", suffix);
    builder.fill(SubgraphId::Root, std::move(nodes));
    return std::move(builder).finish();
}

Argument pythonArgument(std::string_view text, const CallReader::Scope& scope, int line) {
    return CallReader(scope).argument(Parser(text, line).expressionLine());
}

/// Removes and returns what comes before `mark`, and removes the mark.
std::string_view takeBefore(std::string_view& text, std::string_view mark, int line,
                            bool last = false) {
    const auto at = last ? text.rfind(mark) : text.find(mark);
    if (at == npos)
        throw InputError(line, fmt::format("expected '{}' in this node", trimmed(mark)));
    const std::string_view before = text.substr(0, at);
    text.remove_prefix(at + mark.size());
    return before;
}

Value statedType(std::string_view type) {
    if (type.starts_with("Tensor \"") && type.size() > 9)
        return parseAnnotation(type.substr(8, type.size() - 9));
    return type.empty() ? Value() : Value().annotatedAs(std::string(type));
}

bool isWhole(std::string_view node) {
    return contains(node, "] = call_") ? node.ends_with("})") : contains(node, "[target=");
}

/// %y : [num_users=1] = call_function[target=f](args = (%x,), kwargs = {})
Row listedNode(std::string_view text, int line) {
    if (!text.starts_with('%'))
        throw InputError(line, fmt::format("expected `%name : ...` or `return`, found '{}'",
                                           abbreviated(text, 40)));
    Row row{.name = trimmed(takeBefore(text, ":", line).substr(1)), .line = line};
    if (!isIdentifier(row.name))
        throw InputError(line, fmt::format("'{}' is no name", abbreviated(row.name, 40)));
    const std::string_view typeAndUsers = takeBefore(text, "] = ", line);
    row.stated = statedType(trimmed(typeAndUsers.substr(0, typeAndUsers.rfind('['))));
    row.op = opNamed(takeBefore(text, "[target=", line), line);
    if (row.op == Op::Placeholder || row.op == Op::GetAttr) {
        row.target = takeBefore(text, "]", line);
        if (text.starts_with("(default=") && text.ends_with(')'))
            row.args = text.substr(9, text.size() - 10);
        return row;
    }
    const std::string_view target = takeBefore(text, "](args = (", line);
    row.target = row.op == Op::CallFunction ? functionNamed(target) : Name(target);
    row.args = takeBefore(text, "), kwargs = {", line, true);
    row.kwargs = takeBefore(text, "})", line, true);
    if (!text.empty())
        throw InputError(
            line, fmt::format("expected the end of the node, found '{}'", abbreviated(text, 40)));
    return row;
}

/// The table has the repr() of a function, which names no module.
Name functionInTable(std::string_view repr) {
    const auto words = split(repr.substr(0, repr.find('>')), ' ');
    if (!repr.starts_with('<') || words.size() < 2) {
        const bool dotted = contains(repr, ".");
        return (repr.starts_with("torch.") ? ""
                : dotted                   ? "torch.ops."
                                           : "torch.ops.higher_order.") +
               std::string(repr);
    }
    if (words[0] == "<function" && words[1].starts_with("sym_"))
        return "torch." + std::string(words[1]);
    if (words.size() < 3 || words[0] != "<built-in") return words[1];
    if (words[1] == "method") return "torch." + std::string(words[2]);
    static constexpr std::array<std::string_view, 2> subscripts{"getitem", "setitem"};
    const std::string inOperator = "operator." + std::string(words[2]);
    const bool isOperator =
        std::ranges::count(subscripts, words[2]) > 0 ||
        std::ranges::count(kPythonOperators, inOperator, &PythonOperator::target) > 0;
    return isOperator ? Name(inOperator) : Name(words[2]);
}

/// Cells are at least two blanks apart, and no name or target holds two in a row.
Row tableRow(std::string_view text, int line) {
    const auto takeCell = [&] {
        const std::string_view cell = takeBefore(text, "  ", line);
        text = trimmed(text);
        return cell;
    };
    Row row{.op = opNamed(takeCell(), line), .line = line};
    row.name = takeCell();
    const std::string_view target = takeCell();
    row.target = row.op == Op::CallFunction ? functionInTable(target) : Name(target);
    row.args = takeBefore(text, "  {", line, true);
    row.kwargs = {text.data() - 1, text.size() + 1};
    return row;
}

}  // namespace

Op opNamed(std::string_view name, int line) {
    for (const Op op : {Op::CallFunction, Op::Placeholder, Op::GetAttr, Op::CallMethod,
                        Op::CallModule, Op::Output})
        if (nameOf(op) == name) return op;
    throw InputError(line, fmt::format("'{}' is no kind of FX node", abbreviated(name, 40)));
}

Graph readListing(TextPosition position, const Progress& progress) {
    const int firstLine = position.line;
    std::vector<Row> rows;
    std::deque<std::string> rejoined;
    MemoryBudget memory;
    memory.at(firstLine).take(position.rest.size());
    for (; rows.empty() || rows.back().op != Op::Output; ++position.line) {
        if (position.rest.empty()) throw cutOff(position.line - 1, firstLine);
        const int line = position.line;
        std::string_view text = trimmed(takeLine(position.rest));
        if (text.empty()) continue;
        if (text.starts_with("return")) {
            rows.push_back({.name = "output", .args = text.substr(6), .line = line});
            continue;
        }
        // A mail program wraps long lines, and a message may hold a line break.
        for (int joins = 0; joins < kMaxWraps && !isWhole(text) && !position.rest.empty();
             ++joins) {
            std::string_view after = position.rest;
            const std::string_view more = trimmed(takeLine(after));
            if (more.starts_with("return") || (more.starts_with('%') && contains(more, " :")))
                break;
            memory.at(line).take(text.size() + more.size() + 64);
            text = rejoined.emplace_back(fmt::format("{} {}", text, more));
            position = {after, position.line + 1};
        }
        rows.push_back(listedNode(text, line));
        memory.at(line).take(kNodeBytes + memoryOf(rows.back().stated));
    }
    return graphOf(rows, memory, progress,
                   [](const Row& row, const CallReader::Scope& scope, Call& call) {
                       if (row.op == Op::Output)
                           call.args.push_back(pythonArgument(row.args, scope, row.line));
                       else
                           StrArguments(scope, row.line).read(row.args, row.kwargs, call);
                   });
}

Graph readTable(TextPosition position, const Progress& progress) {
    const int firstLine = position.line;
    std::vector<Row> rows;
    MemoryBudget memory;
    memory.at(firstLine).take(position.rest.size());
    for (; rows.empty() || rows.back().op != Op::Output; ++position.line) {
        if (position.rest.empty()) throw cutOff(position.line - 1, firstLine);
        const std::string_view text = trimmed(takeLine(position.rest));
        if (text.empty() || text.starts_with("--") || position.line == firstLine) continue;
        memory.at(position.line).take(kNodeBytes);
        rows.push_back(tableRow(text, position.line));
    }
    return graphOf(rows, memory, progress,
                   [](const Row& row, const CallReader::Scope& scope, Call& call) {
                       call.args = pythonArgument(row.args, scope, row.line).items();
                       const Argument pairs = pythonArgument(row.kwargs, scope, row.line);
                       for (std::size_t i = 0; i + 1 < pairs.items().size(); i += 2)
                           call.kwargs.push_back(
                               Argument::keyword(pairs.items()[i].name(), pairs.items()[i + 1]));
                   });
}

}  // namespace fxlens
