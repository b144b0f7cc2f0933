#include "core/document/inspect/NodeFacts.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/base/Strings.h"
#include "core/document/inspect/ValueFacts.h"
#include "core/ir/Origin.h"
#include "core/ir/print/Annotation.h"
#include "core/ir/print/ReadablePrinter.h"
#include "core/ir/print/SourceLine.h"
#include "core/layout/BoxText.h"
#include "core/ops/Operator.h"
#include "core/ops/meta/HigherOrder.h"
#include "core/ops/meta/Queries.h"

namespace fxlens {
namespace {

constexpr std::size_t kMaxFacts = 200;
constexpr std::size_t kMaxValueBytes = 400;

/// A row for a node. `factsOf` fills in the note.
Fact linkTo(const Graph& graph, std::string label, NodeId id) {
    const std::string parameter = parameterLabel(graph[id]);
    return {std::move(label), graph[id].name + (parameter.empty() ? "" : " " + parameter), id};
}

std::vector<Fact> callFacts(const Graph& graph, NodeId id) {
    const Call& call = graph[id].call;
    std::vector<Fact> facts{{"op", std::string(nameOf(call.op))},
                            {"target", std::string(call.shortTarget())}};
    if (const Name input = graph[id].origin.input; !input.empty())
        facts.push_back({"is", input.text()});
    if (const auto wrapped = wrappedOperator(call); !wrapped.empty())
        facts.push_back({"wraps", std::string(wrapped)});
    const Family family = familyOf(call);
    if (family != Family::Other)
        facts.push_back({"family", std::string(nameOf(family))});
    else if (call.target.text().starts_with("torch.ops.") && !operatorOf(call))
        facts.back().note = "unknown operator";
    return facts;
}

std::vector<Fact> aliasFacts(const Graph& graph, const Metadata& metadata, NodeId id) {
    std::vector<Fact> facts;
    const std::vector<NodeId> aliases = aliasesOf(graph, metadata, id);
    for (const NodeId alias : aliases)
        if (alias != id) facts.push_back(linkTo(graph, alias == aliases[0] ? "base" : "", alias));
    return facts;
}

/// A container that holds nodes gets a row for each item, so that each node is a link.
void addArgument(const Graph& graph, const std::string& label, const Argument& argument,
                 std::vector<Fact>& facts) {
    bool holdsNodes = false;
    argument.forEachNode([&](NodeId) { holdsNodes = true; });
    if (argument.node() != NodeId::None) {
        facts.push_back(linkTo(graph, label, argument.node()));
    } else if (holdsNodes && argument.isSequence()) {
        for (std::size_t i = 0; i < argument.items().size(); ++i)
            addArgument(graph, fmt::format("{}[{}]", label, i), argument.items()[i], facts);
    } else {
        facts.push_back({label, printArgument(graph, argument)});
    }
}

std::vector<Fact> argumentFacts(const Graph& graph, const Call& call) {
    const Operator* op = operatorOf(call);
    std::vector<Fact> facts;
    for (std::size_t i = 0; i < call.args.size(); ++i) {
        std::string label = call.op == Op::Output        ? "result"
                            : call.op == Op::Placeholder ? "default"
                                                         : std::to_string(i);
        if (op && i < op->schema.parameters.size()) label = op->schema.parameters[i].name.text();
        addArgument(graph, label, call.args[i], facts);
    }
    for (const Argument& keyword : call.kwargs)
        addArgument(graph, keyword.name().text(), keyword.items()[0], facts);
    return facts;
}

std::vector<Fact> userFacts(const Graph& graph, NodeId id) {
    std::vector<Fact> facts;
    for (const NodeId user : graph.users(id)) facts.push_back(linkTo(graph, "", user));
    if (facts.empty() && graph[id].call.op != Op::Output) facts.push_back({.note = "none"});
    return facts;
}

std::vector<Fact> sourceFacts(const Origin& origin) {
    std::vector<Fact> facts;
    if (const auto source = ownFrameOf(origin)) {
        facts = {{.label = "code",
                  .value = std::string(source->code),
                  .note = source->backward ? "its backward" : ""},
                 {"file", fmt::format("{}:{}", source->file, source->line)},
                 {"function", std::string(source->function)}};
    }
    if (const std::string_view stack = trimmed(origin.modules.text()); !stack.empty()) {
        const auto module = split(split(stack, '\n').back(), '\t');
        facts.push_back({.label = "module",
                         .value = std::string(module[0]),
                         .note = std::string(module.size() > 1 ? module[1] : "")});
    }
    if (const std::vector<SourceLine> frames = framesOf(origin); frames.size() > 1)
        for (const SourceLine& frame : frames)
            facts.push_back({.label = &frame == frames.data() ? "stack" : "",
                             .value = fmt::format(
                                 "{}:{}", frame.file.substr(frame.file.rfind('/') + 1), frame.line),
                             .note = abbreviated(frame.code, 80)});
    for (const auto& [key, value] : tagsOf(origin))
        facts.push_back({std::string(key), std::string(value)});
    if (origin.line > 0) facts.push_back({"dump", fmt::format("line {}", origin.line)});
    return facts;
}

}  // namespace

std::vector<FactSection> factsOf(const Graph& graph, const Metadata& metadata, NodeId id) {
    const Node& node = graph[id];
    std::vector<FactSection> sections{
        {"Operation", callFacts(graph, id)},
        {std::string(kResultSection), valueFacts(graph, metadata, id)},
        {"Arguments", argumentFacts(graph, node.call)},
        {"Users", userFacts(graph, id)},
        {std::string(kAliasSection), aliasFacts(graph, metadata, id)},
        {"Source", sourceFacts(node.origin)}};
    std::erase_if(sections, [](const FactSection& section) { return section.facts.empty(); });
    for (auto& [title, facts] : sections) {
        if (const std::size_t count = facts.size(); count > kMaxFacts) {
            facts.resize(kMaxFacts);
            facts.push_back({.note = fmt::format("and {} more", count - kMaxFacts)});
        }
        for (Fact& fact : facts) {
            fact.value = abbreviated(fact.value, kMaxValueBytes);
            if (fact.link == NodeId::None) continue;
            const bool subgraph = graph.subgraphNamedBy(fact.link) != SubgraphId::None;
            fact.note = subgraph ? "subgraph"
                                 : abbreviated(summaryOf(shownValue(graph, metadata, fact.link)),
                                               kMaxValueBytes);
        }
    }
    return sections;
}

}  // namespace fxlens
