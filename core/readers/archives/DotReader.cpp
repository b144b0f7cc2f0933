#include "core/readers/archives/DotReader.h"

#include <algorithm>
#include <deque>
#include <queue>

#include "core/base/Strings.h"
#include "core/ir/GraphBuilder.h"
#include "core/ir/MemoryBudget.h"
#include "core/ir/SymParser.h"
#include "core/ir/print/GraphLimits.h"
#include "core/ops/Operator.h"
#include "core/readers/archives/DotFile.h"
#include "core/readers/text/ListingReader.h"
#include "core/readers/text/StrArguments.h"
#include "core/syntax/Lexer.h"
#include "core/syntax/Parser.h"

namespace fxlens {
namespace {

/// cgraph cannot be cancelled, so it gets less text than our own readers.
constexpr std::size_t kMaxDotBytes = 32 << 20;

/// The `key=value` fields of a record's label: `{name=%x|op_code=placeholder\n|...}`.
class Label {
public:
    explicit Label(std::string_view text) {
        if (text.starts_with('{') && text.ends_with('}')) text = text.substr(1, text.size() - 2);
        for (std::size_t i = 0; i < text.size(); ++i) {
            const bool escape = text[i] == '\\' && i + 1 < text.size();
            const char c = text[escape ? ++i : i];
            text_ += c == '\n' || (escape && (c == 'n' || c == 'l')) ? ' ' : c;
        }
    }

    std::vector<std::string_view> all(std::string_view key) const {
        std::vector<std::string_view> values;
        for (const std::string_view field : split(text_, '|'))
            if (field.starts_with(key) && field.substr(key.size()).starts_with('='))
                values.push_back(trimmed(field.substr(key.size() + 1)));
        return values;
    }

    std::string_view operator[](std::string_view key) const {
        const auto values = all(key);
        return values.empty() ? std::string_view() : values[0];
    }

private:
    std::string text_;
};

std::string_view insideBrackets(std::string_view text) {
    return text.size() < 2 ? std::string_view() : text.substr(1, text.size() - 2);
}

Sizes sizesIn(std::string_view tuple, int line) {
    Sizes sizes;
    const Expr parsed = Parser(tuple, line).expressionLine();
    requireLowRank(parsed.children.size(), line);
    for (const Expr& size : parsed.children) sizes.push_back(symFrom(size));
    return sizes;
}

Value statedIn(const Label& label, int line, MemoryBudget& memory) {
    const auto dtypes = label.all("dtype"), shapes = label.all("shape"),
               strides = label.all("stride");
    Value::List tensors;
    for (std::size_t i = 0; i < std::min({dtypes.size(), shapes.size(), strides.size()}); ++i) {
        const auto dtype = dtypeNamed(dtypes[i]);
        if (!dtype) return {};
        TensorMeta tensor{*dtype, sizesIn(shapes[i], line), sizesIn(strides[i], line)};
        if (tensor.stride->size() != tensor.shape.size()) tensor.stride.reset();
        memory.take(memoryOf(tensors.emplace_back(std::move(tensor))));
    }
    return tensors.empty() ? Value() : tensors.size() == 1 ? tensors[0] : Value(std::move(tensors));
}

/// Puts `missing` in place of the first `...[total_len=N]`, and drops the marks.
Argument completed(const Argument& argument, std::deque<NodeId>& missing, bool& cut) {
    if (!argument.isSequence()) return argument;
    std::vector<Argument> items;
    for (const Argument& item : argument.items()) {
        if (item.kind() != Argument::Kind::Verbatim ||
            !item.name().text().starts_with(kCutListMark)) {
            items.push_back(completed(item, missing, cut));
            continue;
        }
        cut = true;
        // Never pass a shortened list of numbers off as the whole.
        if (missing.empty()) items.push_back(Argument::verbatim("Ellipsis"));
        items.insert(items.end(), missing.begin(), missing.end());
        missing.clear();
    }
    return argument.kind() == Argument::Kind::List ? Argument::list(std::move(items))
                                                   : Argument::tuple(std::move(items));
}

/// By default the drawing omits each argument that mentions a node. Those go back where the schema
/// wants tensors; without one, in front.
void restoreOperands(Call& call, std::deque<NodeId> missing) {
    if (call.op == Op::Output) {
        call.args = {Argument::tuple({missing.begin(), missing.end()})};
        return;
    }
    std::deque<Argument> constants(call.args.begin(), call.args.end());
    call.args.clear();
    const auto takeAll = [&] {
        call.args.push_back(Argument::list({missing.begin(), missing.end()}));
        missing.clear();
    };
    const Operator* op = operatorOf(call);
    for (std::size_t i = 0; op && i < op->schema.parameters.size() && !missing.empty(); ++i) {
        const Schema::Parameter& parameter = op->schema.parameters[i];
        const bool tensor = parameter.type.starts_with("Tensor"),
                   list = contains(parameter.type, "[");
        const bool givenAsNone =
            contains(parameter.type, "?") && !constants.empty() && constants[0].isNone();
        if (list && (tensor || constants.empty() || !constants[0].isSequence())) {
            takeAll();
        } else if (constants.empty() || (tensor && !givenAsNone)) {
            call.args.emplace_back(missing.front());
            missing.pop_front();
        } else {
            call.args.push_back(std::move(constants.front()));
            constants.pop_front();
        }
    }
    call.args.insert(call.args.end(), missing.begin(), missing.end());
    call.args.insert(call.args.end(), constants.begin(), constants.end());
}

/// The positions of FX's nodes in an order that can run. That is the file's, unless clusters moved
/// some to its end.
std::vector<std::size_t> programOrder(const std::vector<DotNode>& drawn,
                                      const std::vector<Label>& labels, int line) {
    std::vector<std::size_t> waiting(drawn.size()), order;
    std::vector<std::vector<std::size_t>> users(drawn.size());
    std::priority_queue<std::size_t, std::vector<std::size_t>, std::greater<>> ready;
    for (std::size_t at = 0; at < drawn.size(); ++at) {
        for (const std::size_t input : drawn[at].inputs) users[input].push_back(at);
        waiting[at] = drawn[at].inputs.size();
        if (waiting[at] == 0) ready.push(at);
    }
    while (!ready.empty()) {
        order.push_back(ready.top());
        ready.pop();
        for (const std::size_t user : users[order.back()])
            if (--waiting[user] == 0) ready.push(user);
    }
    if (order.size() < drawn.size())
        throw InputError(line, "the drawing has a cycle, so it is no FX graph");
    // The others are the parameters of modules.
    std::erase_if(order, [&](std::size_t at) {
        return labels[at]["name"].empty() || labels[at]["op_code"].empty();
    });
    std::ranges::stable_partition(
        order, [&](std::size_t at) { return labels[at]["op_code"] != "output"; });
    if (order.empty() || labels[order.back()]["op_code"] != "output")
        throw InputError(line,
                         "this DOT is not from FxGraphDrawer: no node's label has op_code=output");
    return order;
}

/// The line that each node's label is on; cgraph does not keep it.
std::unordered_map<std::string_view, int> linesOfNodes(const Excerpt& excerpt) {
    std::unordered_map<std::string_view, int> lines;
    std::string_view rest = excerpt.text;
    for (int line = excerpt.line; !rest.empty(); ++line) {
        const std::string_view text = takeLine(rest);
        if (const auto at = text.find("name=%"); at != std::string_view::npos)
            lines.emplace(text.substr(at + 6, text.find('|', at) - at - 6), line);
    }
    return lines;
}

Call callIn(const Label& label, std::string_view name, const CallReader::Scope& scope, int line) {
    Call call{opNamed(label["op_code"].substr(0, label["op_code"].find(' ')), line)};
    // For a module, the label has its class instead of its path.
    const std::string_view target = label["target"].empty() ? name : label["target"];
    call.target = call.op == Op::CallFunction ? functionNamed(target) : Name(target);
    StrArguments(scope, line)
        .read(insideBrackets(label["args"]), insideBrackets(label["kwargs"]), call);
    return call;
}

}  // namespace

Graph readDot(const Excerpt& excerpt, std::string& caveat) {
    if (excerpt.text.size() > kMaxDotBytes || excerpt.overLimit)
        throw InputError(excerpt.line,
                         fmt::format("the DOT is over the limit of {} MiB", kMaxDotBytes >> 20));
    MemoryBudget memory;
    memory.at(excerpt.line).take(memoryOfDot(excerpt.text));
    const std::vector<DotNode> drawn = parseDot(excerpt.text, excerpt.line);
    std::vector<Label> labels;
    labels.reserve(drawn.size());
    for (const DotNode& node : drawn) labels.emplace_back(node.label);
    const std::vector<std::size_t> order = programOrder(drawn, labels, excerpt.line);
    const auto lines = linesOfNodes(excerpt);

    GraphBuilder builder("GraphModule");
    CallReader::Scope scope;
    std::vector<NodeId> ids(drawn.size(), NodeId::None);
    std::vector<Node> nodes;
    for (const std::size_t at : order) {
        const std::string_view name = withoutPrefix(labels[at]["name"], "%");
        const int line = lines.contains(name) ? lines.at(name) : excerpt.line;
        Call call = callIn(labels[at], name, scope, line);
        memory.at(line).take(kNodeBytes + memoryOf(call));
        ids[at] = builder.upcomingId(nodes.size());
        if (!isIdentifier(name) || !scope.emplace(name, ids[at]).second)
            throw InputError(
                line, fmt::format("'{}' is no name, or is defined twice", abbreviated(name, 60)));

        std::deque<NodeId> missing;
        for (const std::size_t input : drawn[at].inputs)
            if (ids[input] != NodeId::None) missing.push_back(ids[input]);
        call.forEachNode([&](NodeId mentioned) { std::erase(missing, mentioned); });
        bool cut = false;
        for (Argument& argument : call.args) argument = completed(argument, missing, cut);
        if (cut && caveat.empty())
            caveat =
                "The drawing cuts lists after 8 items. The rest are in program order, or unknown.";
        if (!missing.empty())
            caveat =
                "The drawing does not say which operand goes where, so they are in program order. "
                "Draw it with skip_node_names_in_args=False for the exact calls.";
        if (!missing.empty() || (call.op == Op::Output && call.args.empty()))
            restoreOperands(call, std::move(missing));
        if (call.op == Op::CallMethod && call.args.empty())
            throw InputError(line, "call_method needs an argument");
        const Value stated = call.op == Op::Output ? Value() : statedIn(labels[at], line, memory);
        nodes.push_back({std::string(name), std::move(call), stated, {{}, line}});
    }
    builder.fill(SubgraphId::Root, std::move(nodes));
    return std::move(builder).finish();
}

}  // namespace fxlens
