#include "core/ops/Aliases.h"

#include <algorithm>

#include "core/ir/Targets.h"
#include "core/ops/Effects.h"
#include "core/ops/Operator.h"

namespace fxlens {
namespace {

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
    const Effects effects = effectsOf(graph, id);
    // The test of order keeps a walk from circling in a broken graph.
    return effects.aliases == Effects::Answer::Yes && graph.precedes(effects.aliased.at(0), id)
               ? effects.aliased[0]
               : NodeId::None;
}

bool isView(const Graph& graph, NodeId id) {
    const Call& call = graph[id].call;
    if (familyOf(call) != Family::View || graph.inputs(id).empty()) return false;
    return call.calls(target::kGetItem) ? viewedBy(graph, id) != NodeId::None
                                        : graph.precedes(graph.inputs(id)[0], id);
}

NodeId baseOf(const Graph& graph, NodeId id) {
    for (NodeId viewed = id; viewed != NodeId::None; viewed = viewedBy(graph, id)) id = viewed;
    return id;
}

bool writesTo(const Graph& graph, NodeId user, NodeId argument) {
    const Effects effects = effectsOf(graph, user);
    return effects.doesWrite() && std::ranges::count(effects.written, argument) > 0;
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
    for (; id != NodeId::None; id = viewedBy(graph, id))
        if (hasTrait(graph[id].call, trait::kNegates)) return true;
    return false;
}

}  // namespace fxlens
