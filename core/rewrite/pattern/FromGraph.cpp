#include "core/rewrite/pattern/FromGraph.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/ir/Targets.h"
#include "core/rewrite/pattern/Matcher.h"
#include "core/syntax/Lexer.h"

namespace fxlens {
namespace {

using Kind = PatternExpr::Kind;

class Converter {
public:
    Converter(const Graph& graph, const Generalization& how) : graph_(graph), how_(how) {}

    /// Nodes come in program order. One that is never added is captured.
    void add(NodeId id) {
        const Call& call = graph_[id].call;
        if (call.op != Op::CallFunction && call.op != Op::CallMethod) return;
        const bool keepIntegers = call.calls(target::kGetItem);
        PatternExpr expr{.kind = Kind::Call,
                         .op = call.op,
                         .targets = {call.target},
                         .users = static_cast<int>(graph_.users(id).size())};
        for (const Argument& argument : call.args)
            expr.args.push_back(convert(argument, keepIntegers));
        for (const Argument& keyword : call.kwargs)
            expr.kwargs.emplace_back(keyword.name(),
                                     convert(keyword.items().front(), keepIntegers));
        parts_[id] = pattern::make(std::move(expr));
        if (parts_[id]->height > kMaxPatternHeight)
            throw std::invalid_argument(
                fmt::format("the pattern chains more than {} calls", kMaxPatternHeight));
    }

    Pattern finish(const std::vector<NodeId>& outputs, bool asList) {
        PatternExpr all{.kind = Kind::MultiOutput};
        for (const NodeId id : outputs)
            all.args.push_back(id == NodeId::None ? pattern::constant({}) : partFor(id));
        if (all.args.empty() || !all.args[0]->isCall())
            throw std::invalid_argument("a pattern's first result must come from an operator");
        return asList ? pattern::make(std::move(all)) : all.args[0];
    }

private:
    Pattern partFor(NodeId id) {
        Pattern& part = parts_[id];
        const Name name = graph_[id].name;
        if (!part)
            part = std::ranges::count(how_.exclusive, name) > 0 ? pattern::exclusive(name)
                                                                : pattern::capture(name);
        return part;
    }

    Pattern convert(const Argument& argument, bool keepIntegers) {
        if (argument.node() != NodeId::None) return partFor(argument.node());
        if (argument.isSequence()) {
            std::vector<Pattern> items;
            for (const Argument& item : argument.items())
                items.push_back(convert(item, keepIntegers));
            const auto isIgnored = [](const Pattern& item) { return item->kind == Kind::Ignored; };
            const bool ignored =
                how_.ignoreConstants && !items.empty() && std::ranges::all_of(items, isIgnored);
            return ignored ? pattern::ignored() : pattern::sequence(std::move(items));
        }
        for (const auto& [name, value] : how_.scalars)
            if (argument.asNumber() && equalInPython(argument, value))
                return pattern::capture(name);
        return matchesAnything(argument, keepIntegers) ? pattern::ignored()
                                                       : pattern::constant(argument);
    }

    bool matchesAnything(const Argument& argument, bool keepIntegers) const {
        const std::string_view text = argument.name().text();
        switch (argument.kind()) {
            case Argument::Kind::Int: return how_.ignoreConstants && !keepIntegers;
            case Argument::Kind::Float: return how_.ignoreConstants;
            case Argument::Kind::Construct: return how_.ignoreConstants || text != "device";
            case Argument::Kind::Dict: return true;
            case Argument::Kind::Verbatim:
                // What is not torch.strided or the like is a symbolic size, which is a node in a
                // graph.
                if (!text.starts_with("torch.") || !isIdentifier(text.substr(6))) return true;
                return how_.ignoreConstants && dtypeNamed(text);
            default: return false;
        }
    }

    const Graph& graph_;
    const Generalization& how_;
    std::unordered_map<NodeId, Pattern> parts_;
};

void appendLeaves(const Argument& result, std::vector<NodeId>& into) {
    if (!result.isSequence())
        into.push_back(result.node());
    else
        for (const Argument& item : result.items()) appendLeaves(item, into);
}

}  // namespace

Pattern patternOfGraph(const Graph& graph, const Generalization& how) {
    Converter converter(graph, how);
    for (const NodeId id : graph.nodes()) converter.add(id);
    const Call& output = graph[graph.last()].call;
    const Argument result =
        output.op == Op::Output && !output.args.empty() ? output.args[0] : Argument();
    std::vector<NodeId> outputs;
    appendLeaves(result, outputs);
    return converter.finish(outputs, result.isSequence());
}

Pattern patternOfNodes(const Graph& graph, std::vector<NodeId> nodes) {
    std::erase_if(nodes, [&](NodeId id) {
        return !graph.contains(id) ||
               (graph[id].call.op != Op::CallFunction && graph[id].call.op != Op::CallMethod);
    });
    if (nodes.empty())
        throw std::invalid_argument("a pattern needs a call of a function or method");
    if (std::ranges::any_of(
            nodes, [&](NodeId id) { return graph.subgraphOf(id) != graph.subgraphOf(nodes[0]); }))
        throw std::invalid_argument("the nodes are in different subgraphs");
    std::ranges::sort(nodes, [&](NodeId a, NodeId b) { return graph.precedes(a, b); });
    const Generalization exactly;
    Converter converter(graph, exactly);
    std::vector<NodeId> outputs;
    for (const NodeId id : nodes) {
        converter.add(id);
        if (std::ranges::find_first_of(graph.users(id), nodes) == graph.users(id).end())
            outputs.insert(outputs.begin(), id);
    }
    Pattern pattern = converter.finish(outputs, outputs.size() > 1);
    const auto result = matchAt(graph, pattern, outputs[0]);
    if (const auto* miss = std::get_if<Mismatch>(&result);
        miss && miss->reason == MissReason::NoAnchor)
        throw std::invalid_argument(
            "the nodes share no input or result, so no one pattern can find them");
    return pattern;
}

}  // namespace fxlens
