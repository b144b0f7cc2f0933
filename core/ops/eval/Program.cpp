#include "core/ops/eval/Program.h"

#include <algorithm>
#include <array>

#include "core/base/Diagnostic.h"
#include "core/ir/GraphBuilder.h"
#include "core/ir/SymParser.h"
#include "core/ops/Numbers.h"

namespace fxlens::eval {
namespace {

using Kind = Argument::Kind;

void fill(GraphBuilder& builder, SubgraphId subgraph, const Program& program) {
    std::vector<Node> nodes = program.nodes;
    for (Node& node : nodes)
        node.call.mapNodes([&](NodeId id) { return builder.upcomingId(indexOf(id)); });
    builder.fill(subgraph, std::move(nodes));
    for (const Program& body : program.bodies)
        fill(builder, builder.addSubgraph(subgraph, body.name), body);
}

}  // namespace

NodeId Program::add(Node node) {
    nodes.push_back(std::move(node));
    return static_cast<NodeId>(nodes.size() - 1);
}

const Program* Program::bodyNamed(Name target) const {
    const auto found = std::ranges::find(bodies, target.text(), &Program::name);
    return found == bodies.end() ? nullptr : &*found;
}

Program programOf(const Graph& graph, SubgraphId subgraph) {
    Program program{graph.name(subgraph)};
    std::unordered_map<NodeId, NodeId> places;
    for (const NodeId id : graph.nodes(subgraph)) {
        Node node{graph[id].name, graph[id].call, graph[id].stated};
        node.call.mapNodes([&](NodeId input) {
            if (!places.contains(input))
                throw NotEvaluable("a body uses a node before defining it");
            return places[input];
        });
        places[id] = program.add(std::move(node));
    }
    for (const SubgraphId child : graph.children(subgraph))
        program.bodies.push_back(programOf(graph, child));
    return program;
}

Graph graphOf(const Program& program) {
    GraphBuilder builder(program.name);
    fill(builder, SubgraphId::Root, program);
    return std::move(builder).finish();
}

Argument withItems(const Argument& container, std::vector<Argument> items) {
    switch (container.kind()) {
        case Kind::List: return Argument::list(std::move(items));
        case Kind::Tuple: return Argument::tuple(std::move(items));
        case Kind::Dict: return Argument::dict(std::move(items));
        case Kind::Construct: return Argument::construct(container.name(), std::move(items));
        case Kind::Keyword: return Argument::keyword(container.name(), std::move(items.at(0)));
        default: return container;
    }
}

Argument substituted(const Argument& argument, const std::function<Argument(NodeId)>& replacement) {
    if (argument.kind() == Kind::Node) return replacement(argument.node());
    std::vector<Argument> items;
    items.reserve(argument.items().size());
    for (const Argument& item : argument.items()) items.push_back(substituted(item, replacement));
    return withItems(argument, std::move(items));
}

Call substituted(Call call, const std::function<Argument(NodeId)>& replacement) {
    for (auto* arguments : {&call.args, &call.kwargs})
        for (Argument& argument : *arguments) argument = substituted(argument, replacement);
    return call;
}

std::vector<Argument> leavesOf(const std::vector<Argument>& arguments) {
    std::vector<Argument> leaves;
    for (const Argument& argument : arguments) {
        if (argument.isSequence() || argument.kind() == Kind::Dict ||
            argument.kind() == Kind::Keyword)
            std::ranges::move(leavesOf(argument.items()), std::back_inserter(leaves));
        else
            leaves.push_back(argument);
    }
    return leaves;
}

std::optional<Sym> expressionIn(const Argument& argument) {
    if (argument.kind() != Kind::Verbatim) return std::nullopt;
    const std::string& text = argument.name().text();
    if (text.starts_with("torch.") || text == "Ellipsis" || text.ends_with('j'))
        return std::nullopt;
    try {
        return parseSym(text);
    } catch (const InputError&) {
        return std::nullopt;
    }
}

}  // namespace fxlens::eval
