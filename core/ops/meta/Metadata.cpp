#include "core/ops/meta/Metadata.h"

#include <algorithm>
#include <ranges>
#include <set>
#include <utility>

#include "core/base/Overloaded.h"
#include "core/ops/meta/NodeValue.h"

namespace fxlens {
namespace {

/// Equal, and spelled alike: users repeat the spelling of their inputs' sizes.
bool isIdentical(const Value& a, const Value& b) {
    const auto alike = [](const Sym& x, const Sym& y) {
        return x.constant() || x.text() == y.text();
    };
    if (a != b) return false;
    if (a.scalar()) return alike(*a.scalar(), *b.scalar());
    if (a.list()) return std::ranges::equal(*a.list(), *b.list(), isIdentical);
    const TensorMeta *x = a.tensor(), *y = b.tensor();
    return !x || (std::ranges::equal(x->shape, y->shape, alike) &&
                  (!x->stride || std::ranges::equal(*x->stride, *y->stride, alike)));
}

auto comesLater(const Graph& graph) {
    return [&graph](NodeId a, NodeId b) { return graph.precedes(b, a); };
}

}  // namespace

Metadata::Metadata(const Graph& graph, Fallback fallback) : fallback_(fallback) {
    deriveAll(graph);
}

std::size_t Metadata::update(const Graph& graph, const Edits& edits) {
    const auto binds = [](const Edit& e) { return std::holds_alternative<edit::BindSymbol>(e); };
    if (std::ranges::any_of(edits, binds)) {
        deriveAll(graph);
        return graph.size();
    }
    entries_.resize(std::max(entries_.size(), graph.idLimit()));
    const auto enqueueNamers = [&](SubgraphId body) {
        const SubgraphId parent = graph.parent(body);
        if (!graph.contains(parent)) return;
        for (NodeId id = graph.first(parent); id != NodeId::None; id = graph.next(id))
            if (const Call& call = graph[id].call;
                (call.op == Op::GetAttr || call.op == Op::CallModule) &&
                call.target.text() == graph.name(body))
                enqueue(graph, id);
    };
    const Overloaded note{[](const edit::BindSymbol&) {},
                          [&](const edit::InsertSubgraph& e) { enqueueNamers(e.id); },
                          [&](const edit::EraseSubgraph& e) { enqueueNamers(e.id); },
                          [&](const auto& e) {
                              enqueueCallers(graph, graph.subgraphOf(e.id));
                              enqueue(graph, e.id);
                          }};
    for (const Edit& change : edits) {
        std::visit(note, change);
        // A node that comes after its user has no value there.
        if (const auto* move = std::get_if<edit::MoveNode>(&change)) enqueueUsers(graph, move->id);
    }
    if (graph.children(SubgraphId::Root).empty()) return settle(graph, SubgraphId::Root);

    // Settling goes into the bodies of the callers that it derives. These others may need it too.
    std::set<SubgraphId> bodies;
    bool any = false;
    const auto noteNode = [&](NodeId id) {
        bodies.insert({graph.subgraphOf(id), bodyIn(value(id))});
        any = any || graph[id].call.op == Op::CallModule;
        if (const auto called = called_.find(id); called != called_.end())
            bodies.insert(called->second.begin(), called->second.end());
    };
    const Overloaded noteBodies{
        [](const edit::BindSymbol&) {}, [&](const edit::InsertSubgraph&) { any = true; },
        [&](const edit::EraseSubgraph&) { any = true; }, [&](const auto& e) { noteNode(e.id); }};
    for (const Edit& change : edits) std::visit(noteBodies, change);
    std::size_t count = settle(graph, SubgraphId::Root);
    const std::vector<SubgraphId> rest =
        any ? graph.subgraphs() : std::vector(bodies.rbegin(), bodies.rend());
    for (const SubgraphId body : rest | std::views::reverse) {
        if (body == SubgraphId::Root || !graph.contains(body)) continue;
        passOperands(graph, body);
        count += settle(graph, body);
    }
    return count;
}

const Metadata::Entry& Metadata::entry(NodeId id) const {
    static const Entry unknown;
    return indexOf(id) < entries_.size() ? entries_[indexOf(id)] : unknown;
}

void Metadata::deriveAll(const Graph& graph) {
    entries_.resize(std::max(entries_.size(), graph.idLimit()));
    const std::vector<SubgraphId> subgraphs = graph.subgraphs();
    for (const SubgraphId subgraph : subgraphs | std::views::reverse) {
        if (subgraph != SubgraphId::Root) passOperands(graph, subgraph);
        bodies_[subgraph].queue.clear();
        for (NodeId id = graph.first(subgraph); id != NodeId::None; id = graph.next(id))
            refresh(graph, id);
    }
}

void Metadata::enqueue(const Graph& graph, NodeId id) {
    if (!graph.contains(id) || std::exchange(entries_[indexOf(id)].queued, true)) return;
    std::vector<NodeId>& queue = bodies_[graph.subgraphOf(id)].queue;
    queue.push_back(id);
    std::ranges::push_heap(queue, comesLater(graph));
}

void Metadata::enqueueUsers(const Graph& graph, NodeId id) {
    for (const NodeId user : graph.users(id)) enqueue(graph, user);
}

void Metadata::enqueueCallers(const Graph& graph, SubgraphId body) {
    for (; body != SubgraphId::Root && graph.contains(body); body = graph.parent(body))
        for (const NodeId namer : bodies_[body].namers) enqueue(graph, namer);
}

std::size_t Metadata::settle(const Graph& graph, SubgraphId subgraph) {
    std::size_t count = 0;
    std::set<SubgraphId> called;
    const auto noteCalled = [&](NodeId id) {
        const Op op = graph[id].call.op;
        if (op == Op::GetAttr) called.insert(bodyIn(value(id)));
        if (op == Op::CallModule) called.insert(graph.subgraphNamedBy(id));
    };
    for (std::vector<NodeId>& queue = bodies_[subgraph].queue; !queue.empty(); ++count) {
        std::ranges::pop_heap(queue, comesLater(graph));
        const NodeId id = queue.back();
        queue.pop_back();
        // The value of a node that names a body does not tell whether the body changed.
        if (refresh(graph, id) || bodyIn(value(id)) != SubgraphId::None) enqueueUsers(graph, id);
        if (graph.children(subgraph).empty()) continue;
        noteCalled(id);
        std::ranges::for_each(graph.inputs(id), noteCalled);
    }
    for (const SubgraphId body : called) {
        if (!graph.contains(body) || graph.parent(body) != subgraph) continue;
        passOperands(graph, body);
        count += settle(graph, body);
    }
    return count;
}

void Metadata::passOperands(const Graph& graph, SubgraphId body) {
    NodeId caller = NodeId::None;
    const auto consider = [&](NodeId id) {
        if (caller == NodeId::None || graph.precedes(id, caller)) caller = id;
    };
    for (const NodeId namer : bodies_[body].namers) {
        if (!graph.contains(namer) || graph.subgraphNamedBy(namer) != body) continue;
        if (graph[namer].call.op == Op::CallModule)
            consider(namer);
        else
            std::ranges::for_each(graph.users(namer), consider);
    }
    const ValueOf valueOf = [&](NodeId input) -> const Value& {
        return valueSeenBy(graph, caller, input);
    };
    const Value::List passed =
        caller == NodeId::None ? Value::List() : operandsFor(graph, caller, body, valueOf);
    std::size_t position = 0;
    for (NodeId id = graph.first(body); id != NodeId::None; id = graph.next(id)) {
        if (graph[id].call.op != Op::Placeholder) continue;
        const Value operand = position < passed.size() ? passed[position] : Value();
        ++position;
        if (!isIdentical(std::exchange(operands_[id], operand), operand)) enqueue(graph, id);
    }
}

bool Metadata::refresh(const Graph& graph, NodeId id) {
    const Op op = graph[id].call.op;
    if (op == Op::GetAttr || op == Op::CallModule) {
        if (const SubgraphId body = graph.subgraphNamedBy(id); body != SubgraphId::None) {
            std::vector<NodeId>& namers = bodies_[body].namers;
            if (std::ranges::count(namers, id) == 0) namers.push_back(id);
        }
    }
    if (!graph.children(graph.subgraphOf(id)).empty()) {
        std::vector<SubgraphId> called;
        for (const NodeId input : graph.inputs(id))
            if (graph[input].call.op == Op::GetAttr && bodyIn(value(input)) != SubgraphId::None)
                called.push_back(bodyIn(value(input)));
        if (!called.empty()) called_[id] = std::move(called);
    }
    const auto operand = op == Op::Placeholder ? operands_.find(id) : operands_.end();
    // Two pointers, so that std::function needs no allocation.
    const std::pair user(&graph, id);
    NodeValue result =
        operand != operands_.end() && operand->second.isKnown()
            ? NodeValue{{inOwnStorage(operand->second, id)}}
            : valueOfNode(graph, id, fallback_, [this, &user](NodeId input) -> auto& {
                  return valueSeenBy(*user.first, user.second, input);
              });
    Entry& entry = entries_[indexOf(id)];
    const bool changed = !isIdentical(entry.derived.value, result.derived.value);
    entry = {std::move(result.derived), result.stated};
    return changed;
}

const Value& Metadata::valueSeenBy(const Graph& graph, NodeId user, NodeId input) const {
    return value(graph.precedes(input, user) ? input : NodeId::None);
}

Graph restated(Graph graph, const Metadata& metadata) {
    Edits edits;
    for (const SubgraphId subgraph : graph.subgraphs()) {
        for (const NodeId id : graph.nodes(subgraph)) {
            const Value& value = metadata.value(id);
            if (value.isKnown())
                edits.emplace_back(edit::SetStated{id, value});
            else if (!metadata.isStated(id) && graph[id].call.op != Op::Output)
                edits.emplace_back(edit::SetStated{id, Value()});
        }
    }
    replay(graph, edits);
    return graph;
}

}  // namespace fxlens
