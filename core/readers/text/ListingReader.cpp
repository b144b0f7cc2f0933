#include "core/readers/text/ListingReader.h"

#include <algorithm>
#include <array>
#include <deque>
#include <unordered_set>

#include "core/base/Strings.h"
#include "core/ir/print/Annotation.h"
#include "core/ir/print/GraphLimits.h"
#include "core/ir/print/PythonOperators.h"
#include "core/ops/OperatorTable.h"
#include "core/readers/text/LineKinds.h"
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
    Name comment;
};

/// The rows of a graph or of a delegate.
struct Body {
    std::string name = "GraphModule";
    std::vector<Row> rows;
    std::vector<Body> delegates;
};

template <class ReadArguments>
void fill(GraphBuilder& builder, SubgraphId subgraph, const Body& body, MemoryBudget& memory,
          const Progress& progress, const ReadArguments& readArguments) {
    const std::vector<Row>& rows = body.rows;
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
        nodes.push_back(
            {std::string(row.name), std::move(call), row.stated, {row.comment, row.line}});
    }
    for (int suffix = 1; scope.contains(nodes.back().name); ++suffix)
        nodes.back().name = fmt::format("output_{}", suffix);
    builder.fill(subgraph, std::move(nodes));
    for (const Body& delegate : body.delegates)
        fill(builder, builder.addSubgraph(subgraph, delegate.name), delegate, memory, progress,
             readArguments);
}

template <class ReadArguments>
Graph graphOf(const Body& body, MemoryBudget& memory, const Progress& progress,
              const ReadArguments& readArguments) {
    GraphBuilder builder(body.name);
    fill(builder, SubgraphId::Root, body, memory, progress, readArguments);
    return std::move(builder).finish();
}

/// The nodes that arguments mention. Unless they are `bare`, each has a `%` in front.
std::vector<std::string_view> namesIn(std::string_view text, bool bare) {
    std::vector<std::string_view> names;
    while (!text.empty()) {
        const std::size_t end = std::min(text.find_first_of(" ,()[]{}"), text.size());
        const std::string_view word = text.substr(0, end), name = withoutPrefix(word, "%");
        text.remove_prefix(std::min(end + 1, text.size()));
        const bool isCalled = word.end() != text.begin() && *word.end() == '(';
        if (isIdentifier(name) &&
            (name.size() < word.size() ||
             (bare && !isCalled && !isAmong(name, "None True False inf nan Ellipsis"))))
            names.push_back(name);
    }
    return names;
}

/// Gives rows that are cut off an output, and those that are `incomplete` the inputs that they
/// lack.
void complete(std::vector<Row>& rows, bool incomplete, bool bare, std::deque<std::string>& texts,
              Repairs& repairs) {
    const bool returns = rows.back().op == Op::Output;
    if (returns && !incomplete) return;
    std::unordered_set<std::string_view> defined, used;
    for (const Row& row : rows) defined.insert(row.name);
    std::vector<Row> inputs;
    for (const Row& row : rows)
        for (const std::string_view text : {row.args, row.kwargs})
            for (const std::string_view name : namesIn(text, bare || row.op == Op::Output))
                if (used.insert(name).second && incomplete && !defined.contains(name)) {
                    inputs.push_back({.name = name,
                                      .op = Op::Placeholder,
                                      .target = name,
                                      .args = bare ? "()" : "",
                                      .kwargs = bare ? "{}" : "",
                                      .line = row.line});
                    repairs.inputs.emplace_back(name);
                }
    if (!returns) {
        std::string& results = texts.emplace_back(bare ? "((" : "(");
        for (const Row& row : rows)
            if (row.op != Op::Placeholder && !used.contains(row.name))
                results.append(row.name).append(", ");
        results += bare ? "),)" : ")";
        repairs.endAfter(rows.back().line);
        rows.push_back(
            {.name = "output", .args = results, .kwargs = "{}", .line = rows.back().line});
    }
    const auto firstCall =
        std::ranges::find_if(rows, [](const Row& row) { return row.op != Op::Placeholder; });
    rows.insert(firstCall, inputs.begin(), inputs.end());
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

class Listing {
public:
    Listing(TextPosition position, Repairs& repairs, MemoryBudget& memory)
        : position_(position), firstLine_(position.line), repairs_(repairs), memory_(memory) {}

    Body read() {
        std::string_view after = position_.rest;
        const std::string_view first = trimmed(takeLine(after));
        if (first == "graph():") position_ = {after, position_.line + 1};
        repairs_.lacksStart = first != "graph():" && !contains(first, "= placeholder[");
        return body(1, first != "graph():");
    }

private:
    Body body(std::size_t depth, bool incomplete) {
        requireShallow(depth, position_.line);
        Body result;
        std::vector<Row>& rows = result.rows;
        std::size_t nodeIndent = 0;
        for (bool afterStray = false;
             !position_.rest.empty() && (rows.empty() || rows.back().op != Op::Output);) {
            const int number = position_.line++;
            const std::string_view line = takeLine(position_.rest), text = unmarked(trimmed(line));
            const bool isQuoted = afterStray && indentOf(line) + 1 < nodeIndent;
            if (text.empty()) continue;
            afterStray = false;
            if (text.starts_with('%') && contains(text, " :")) {
                nodeIndent = indentOf(line);
                if (auto row = node(text, number))
                    rows.push_back(std::move(*row));
                else
                    incomplete = true;
            } else if (isGap(text) || (isReturn(text) && contains(text, "..."))) {
                repairs_.gaps.push_back(number);
                incomplete = true;
            } else if (isReturn(text) && !isQuoted) {
                if (auto row = output(text, number)) rows.push_back(std::move(*row));
            } else if (text.starts_with("backend_id: ") && !rows.empty()) {
                rows.back().comment = text;
            } else if (text == kDelegateHeader && !rows.empty()) {
                result.delegates.push_back(body(depth + 1, false));
                result.delegates.back().name = rows.back().target.text();
            } else {
                afterStray = !text.starts_with("- ");
                (afterStray ? repairs_.strays : repairs_.removed).push_back(number);
            }
        }
        if (rows.empty()) throw cutOff(position_.line - 1, firstLine_);
        complete(rows, incomplete, false, texts_, repairs_);
        return result;
    }

    /// A message may hold a line break, and an editor may have broken the line.
    template <class IsWhole>
    std::string_view joinedUntil(std::string_view text, int line, IsWhole isComplete) {
        for (int joins = 0; joins < kMaxWraps && !isComplete(text) && !position_.rest.empty();
             ++joins) {
            std::string_view after = position_.rest;
            const std::string_view more = trimmed(takeLine(after));
            if (more.starts_with("return") || (more.starts_with('%') && contains(more, " :")))
                break;
            memory_.at(line).take(text.size() + more.size() + 64);
            if (!more.empty()) text = texts_.emplace_back(fmt::format("{} {}", text, more));
            position_ = {after, position_.line + 1};
        }
        return text;
    }

    /// Empty if the line is shortened, or the text is cut off in it.
    std::optional<Row> node(std::string_view text, int line) {
        if (!text.ends_with("})")) text = withoutCloser(withoutRemark(text));
        if (!text.ends_with("...")) text = joinedUntil(text, line, isWhole);
        std::optional<Row> row;
        try {
            row = listedNode(text, line);
        } catch (const InputError&) {
            if (contains(text, "...")) {
                repairs_.gaps.push_back(line);
            } else {
                repairs_.seemsWrapped = position_.line > line + 1;
                if (text.ends_with("})") || !position_.rest.empty()) throw;
            }
        }
        memory_.at(line).take(kNodeBytes + (row ? memoryOf(row->stated) : 0));
        return row;
    }

    std::optional<Row> output(std::string_view text, int line) {
        const auto isClosed = [](std::string_view part) { return bracketBalance(part) <= 0; };
        std::string& results =
            texts_.emplace_back(upToEndOfValue(joinedUntil(text, line, isClosed)).substr(6));
        if (!isClosed(results)) return std::nullopt;
        std::erase(results, '%');  // as in the fragments that Inductor quotes
        return Row{.name = "output", .args = results, .line = line};
    }

    TextPosition position_;
    int firstLine_;
    Repairs& repairs_;
    MemoryBudget& memory_;
    std::deque<std::string> texts_;  ///< What rows point into, besides the file.
};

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
        if (!contains(text, "  ")) throw InputError(line, "this row of the table lacks cells");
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

Graph readListing(TextPosition position, Repairs& repairs, const Progress& progress) {
    MemoryBudget memory;
    memory.at(position.line).take(position.rest.size());
    Listing listing(position, repairs, memory);
    return graphOf(listing.read(), memory, progress,
                   [](const Row& row, const CallReader::Scope& scope, Call& call) {
                       if (row.op == Op::Output)
                           call.args.push_back(pythonArgument(row.args, scope, row.line));
                       else
                           StrArguments(scope, row.line).read(row.args, row.kwargs, call);
                   });
}

Graph readTable(TextPosition position, Repairs& repairs, const Progress& progress) {
    const int firstLine = position.line;
    Body body;
    MemoryBudget memory;
    memory.at(firstLine).take(position.rest.size());
    for (; !position.rest.empty(); ++position.line) {
        const std::string_view text = trimmed(takeLine(position.rest));
        if (position.line == firstLine) repairs.lacksStart = !isTableHeader(text);
        if (text.empty() || text.starts_with("--") || isTableHeader(text)) continue;
        const std::string_view row = text.ends_with('}') ? text : withoutCloser(text);
        memory.at(position.line).take(kNodeBytes);
        if (isGap(text))
            repairs.gaps.push_back(position.line);
        else if (!isTableRow(row))
            repairs.strays.push_back(position.line);
        else if (row.ends_with('}') || !position.rest.empty())  // else the text is cut off in it
            body.rows.push_back(tableRow(row, position.line));
    }
    if (body.rows.empty())
        throw repairs.strays.empty()
            ? cutOff(position.line - 1, firstLine)
            : InputError(firstLine, "the table has no row with two blanks between its cells");
    std::deque<std::string> texts;
    complete(body.rows, repairs.lacksStart || !repairs.gaps.empty(), true, texts, repairs);
    return graphOf(body, memory, progress,
                   [](const Row& row, const CallReader::Scope& scope, Call& call) {
                       call.args = pythonArgument(row.args, scope, row.line).items();
                       const Argument pairs = pythonArgument(row.kwargs, scope, row.line);
                       for (std::size_t i = 0; i + 1 < pairs.items().size(); i += 2)
                           call.kwargs.push_back(
                               Argument::keyword(pairs.items()[i].name(), pairs.items()[i + 1]));
                   });
}

}  // namespace fxlens
