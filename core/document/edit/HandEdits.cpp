#include "core/document/edit/HandEdits.h"

#include <fmt/format.h>

#include "core/base/Strings.h"
#include "core/ir/print/ReadablePrinter.h"
#include "core/ops/meta/Derive.h"
#include "core/readers/text/CallReader.h"
#include "core/syntax/Parser.h"

namespace fxlens {
namespace {

Cause byHand(Name rule, NodeId node, std::string reason) {
    return {"by_hand", rule, node, {node}, std::move(reason)};
}

void requireBefore(const Graph& graph, NodeId input, NodeId user) {
    if (!graph.precedes(input, user))
        throw std::invalid_argument(fmt::format("{} cannot use {}, which does not come before it",
                                                graph[user].name, graph[input].name));
}

void requireCall(const Node& node) {
    if (node.call.op == Op::Placeholder || node.call.op == Op::Output)
        throw std::invalid_argument(node.name + " is an input or the output of the graph");
}

}  // namespace

Step replaceUsesByHand(const Stepper& stepper, NodeId node, const std::string& name) {
    const Graph& graph = stepper.graph();
    const NodeId other = graph.find(std::string(trimmed(name)), graph.subgraphOf(node));
    if (other == NodeId::None || graph[other].call.op == Op::Output)
        throw std::invalid_argument("there is no value named '" + name + "' here");
    std::size_t count = 0;
    for (const NodeId user : graph.users(node)) {
        if (user == other) continue;
        requireBefore(graph, other, user);
        ++count;
    }
    if (count == 0 || other == node)
        throw std::invalid_argument(graph[node].name + " has no use to replace");
    Rewriter rewriter = stepper.rewriter();
    rewriter.replaceUses(node, other);
    return rewriter.finish(byHand("replace_uses", node,
                                  fmt::format("{} takes the place of {} in {}.", graph[other].name,
                                              graph[node].name, counted(count, "user"))));
}

Step eraseByHand(const Stepper& stepper, NodeId node) {
    const Graph& graph = stepper.graph();
    requireCall(graph[node]);
    if (!graph.users(node).empty())
        throw std::invalid_argument(fmt::format("{} is still used by {}; replace its uses first",
                                                graph[node].name,
                                                graph[graph.users(node)[0]].name));
    Rewriter rewriter = stepper.rewriter();
    rewriter.erase(node);
    return rewriter.finish(byHand("erase", node, "Nothing uses " + graph[node].name + "."));
}

std::string callText(const Graph& graph, NodeId node) {
    const std::string statement = printStatement(graph, node, false);
    return std::string(withoutPrefix(statement, graph[node].name + " = "));
}

Step changeCallByHand(const Stepper& stepper, NodeId node, const std::string& python) {
    const Graph& graph = stepper.graph();
    requireCall(graph[node]);
    CallReader::Scope scope;
    for (const NodeId id : graph.nodes(graph.subgraphOf(node)))
        if (graph[id].call.op != Op::Output) scope.emplace(graph[id].name, id);
    Call call = CallReader(scope).call(Parser(python).expressionLine());
    if (call.target.text().starts_with("aten.") || call.target.text().starts_with("prims."))
        call.target = "torch.ops." + call.target.text();
    call.forEachNode([&](NodeId input) { requireBefore(graph, input, node); });
    if (call == graph[node].call) throw std::invalid_argument("the call is the same as before");
    const Derived derived = deriveFromStated(graph, call);
    if (!derived.error.empty())
        throw std::invalid_argument("PyTorch would refuse this call: " + derived.error);

    const std::string before = callText(graph, node);
    Rewriter rewriter = stepper.rewriter();
    rewriter.setCall(node, std::move(call));
    rewriter.setStated(node, derived.value);
    return rewriter.finish(byHand("change_call", node, "It was " + abbreviated(before, 200) + "."));
}

}  // namespace fxlens
