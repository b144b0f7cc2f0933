#include "core/ops/Aliases.h"

#include <algorithm>

#include "core/ir/Targets.h"
#include "core/ops/Effects.h"
#include "core/ops/Operator.h"

namespace fxlens {
namespace {

NodeId firstOperand(const Call& call) {
    return call.args.empty() ? NodeId::None : call.args[0].node();
}

/// The node and all views of it.
std::vector<NodeId> viewsOf(const Graph& graph, NodeId base) {
    std::vector<NodeId> views{base};
    for (std::size_t i = 0; i < views.size(); ++i)
        for (const NodeId user : graph.users(views[i]))
            if (viewedBy(graph, user) == views[i]) views.push_back(user);
    return views;
}

/// The last node that reads the node's storage through it or a view of it.
NodeId lastReader(const Graph& graph, NodeId id) {
    NodeId last = id;
    for (const NodeId view : viewsOf(graph, id))
        for (const NodeId user : graph.users(view))
            if (graph.precedes(last, user)) last = user;
    return last;
}

}  // namespace

NodeId viewedBy(const Graph& graph, NodeId id) {
    const Call& call = graph[id].call;
    const NodeId first = firstOperand(call);
    // The test of order keeps a walk from circling in a broken graph.
    if (first == NodeId::None || !graph.precedes(first, id)) return NodeId::None;
    if (call.calls(target::kGetItem))
        return graph[first].stated.tensor() || familyOf(graph[first].call) == Family::View
                   ? first
                   : NodeId::None;
    const Operator* op = operatorOf(call);
    const bool shares = op ? op->family == Family::View || (!op->schema.parameters.empty() &&
                                                            op->schema.parameters[0].aliased)
                           : familyOf(call) == Family::View || isMutation(call);
    return shares ? first : NodeId::None;
}

NodeId baseOf(const Graph& graph, NodeId id) {
    for (NodeId viewed = id; viewed != NodeId::None; viewed = viewedBy(graph, id)) id = viewed;
    return id;
}

bool writesTo(const Graph& graph, NodeId user, NodeId argument) {
    const Call& call = graph[user].call;
    const auto mentions = [&](const Argument* given) {
        bool found = false;
        if (given) given->forEachNode([&](NodeId id) { found = found || id == argument; });
        return found;
    };
    const Operator* op = operatorOf(call);
    if (!op) {
        // Of an operator that we do not know, any argument may be the one.
        if (call.op == Op::Output || isMutation(call)) return call.op != Op::Output;
        const bool writes =
            call.target.text().starts_with("operator.") || call.kwarg("inplace") != nullptr;
        return writes && firstOperand(call) == argument && hasSideEffects(graph, user);
    }
    const auto& parameters = op->schema.parameters;
    for (std::size_t i = 0; i < parameters.size(); ++i)
        if (parameters[i].written &&
            mentions(i < call.args.size() ? &call.args[i] : call.kwarg(parameters[i].name)))
            return true;
    return false;
}

std::vector<NodeId> writersOf(const Graph& graph, NodeId id) {
    std::vector<NodeId> writers;
    for (const NodeId view : viewsOf(graph, baseOf(graph, id)))
        for (const NodeId user : graph.users(view))
            if (writesTo(graph, user, view)) writers.push_back(user);
    return writers;
}

NodeId writeBetween(const Graph& graph, NodeId source, NodeId copy) {
    for (const NodeId writer : writersOf(graph, source))
        if (graph.precedes(copy, writer) && graph.precedes(writer, lastReader(graph, copy)))
            return writer;
    const NodeId base = baseOf(graph, source);
    const Op made = graph[base].call.op;
    const bool outlives = made == Op::Placeholder || made == Op::GetAttr;
    for (const NodeId writer : writersOf(graph, copy))
        if (outlives || graph.precedes(writer, lastReader(graph, base))) return writer;
    return NodeId::None;
}

bool isLazilyNegated(const Graph& graph, NodeId id) {
    for (; id != NodeId::None; id = viewedBy(graph, id)) {
        const std::string_view target = graph[id].call.shortTarget();
        if (target == "aten._conj.default" || target == "aten._neg_view.default") return true;
    }
    return false;
}

}  // namespace fxlens
