#include "core/ops/meta/Metadata.h"

#include <algorithm>
#include <ranges>
#include <set>
#include <utility>

#include "core/base/Overloaded.h"
#include "core/ops/meta/NodeValue.h"

namespace fxlens {
namespace {

/// From here on, a node is not derived again each time that one of its operands is swapped.
constexpr std::size_t kManyOperands = 16;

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

/// The same, but for where a tensor lies. A body may read the offset of its operand.
bool liesElsewhere(const Value& was, const Value& is, bool offsetCounts) {
    if (!was.tensor() || !is.tensor() || !was.annotation().empty()) return isIdentical(was, is);
    TensorMeta moved = *was.tensor();
    if (moved.storage && is.tensor()->storage) moved.storage = is.tensor()->storage;
    if (moved.offset && is.tensor()->offset && !offsetCounts) moved.offset = is.tensor()->offset;
    return isIdentical(std::move(moved), is);
}

void collectStorages(const Value& value, std::set<std::uint32_t>& storages) {
    if (value.tensor() && value.tensor()->storage) storages.insert(*value.tensor()->storage);
    if (value.list())
        for (const Value& item : *value.list()) collectStorages(item, storages);
}

bool shareStorage(const Value& a, const Value& b) {
    std::set<std::uint32_t> first, second;
    collectStorages(a, first);
    collectStorages(b, second);
    return std::ranges::any_of(first, [&](std::uint32_t each) { return second.contains(each); });
}

}  // namespace

/// Brings a Metadata up to date with one state of its graph.
class Metadata::Updater {
public:
    Updater(Metadata& metadata, const Graph& graph)
        : known_(metadata), graph_(graph), hasBodies_(!graph.children(SubgraphId::Root).empty()) {
        if (known_.entries_.size() < graph.idLimit()) known_.entries_.resize(graph.idLimit());
    }

    std::size_t deriveAll() && {
        known_.derivedFrom_.clear();
        const std::vector<SubgraphId> subgraphs = graph_.subgraphs();
        for (const SubgraphId subgraph : subgraphs | std::views::reverse) {
            if (subgraph != SubgraphId::Root) passOperands(subgraph);
            known_.bodies_[subgraph].queue.clear();
            for (NodeId id = graph_.first(subgraph); id != NodeId::None; id = graph_.next(id))
                refresh(id);
        }
        return graph_.size();
    }

    std::size_t follow(const Edits& edits) && {
        const Overloaded note{[](const edit::BindSymbol&) {},
                              [&](const edit::InsertSubgraph& e) { enqueueCallers(e.id); },
                              [&](const edit::EraseSubgraph& e) { enqueueCallers(e.id); },
                              [&](const edit::SetInput& e) {
                                  if (!known_.derivedFrom_.contains(e.id)) return noteEdited(e.id);
                                  rewirings_.push_back(e);
                              },
                              [&](const edit::InsertNode& e) {
                                  noteEdited(e.id);
                                  if (!known_.derivedFrom_.empty()) inserted_.insert(e.id);
                              },
                              [&](const edit::MoveNode& e) {
                                  noteEdited(e.id);
                                  // A node that comes after its user has no value there.
                                  for (const NodeId user : graph_.users(e.id)) enqueue(user);
                              },
                              [&](const auto& e) { noteEdited(e.id); }};
        for (const Edit& change : edits) std::visit(note, change);
        for (const SubgraphId body : editedInside_)
            if (settle(body)) enqueueCallers(body);
        settleAll();
        if (rewirings_.empty()) return count_;
        inserted_.clear();
        for (const auto& [id, mention, input] : rewirings_) {
            const auto operands = known_.derivedFrom_.find(id);
            if (operands != known_.derivedFrom_.end() && mention < operands->second.size() &&
                !overlooks(id, operands->second[mention], valueSeenBy(id, input)))
                enqueue(id);
        }
        settleAll();
        return count_;
    }

private:
    auto comesLater() const {
        return [this](NodeId a, NodeId b) { return graph_.precedes(b, a); };
    }

    const Value& valueSeenBy(NodeId user, NodeId input) const {
        return known_.value(graph_.precedes(input, user) ? input : NodeId::None);
    }

    const std::set<NodeId>& namersOf(SubgraphId body) {
        return known_.bodies_[graph_.parent(body)].namers[graph_.name(body)];
    }

    /// Whether a node with many operands keeps its result if one of them changes so.
    bool overlooks(NodeId user, const Value& was, const Value& is) const {
        return known_.derivedFrom_.contains(user) &&
               liesElsewhere(was, is, known_.called_.contains(user));
    }

    /// Whether the values that are kept for the body are those of every call of it.
    bool isCalledOnce(SubgraphId body) {
        for (; body != SubgraphId::Root; body = graph_.parent(body))
            if (!graph_.contains(body) || !known_.bodies_[body].hasOneCaller) return false;
        return true;
    }

    void noteEdited(NodeId id) {
        enqueue(id);
        noteCalled(id);
        const SubgraphId body = graph_.subgraphOf(id);
        if (body == SubgraphId::Root) return;
        const Op op = graph_[id].call.op;
        const bool isInner = op != Op::Placeholder && !known_.operands_.contains(id) &&
                             op != Op::Output && id != graph_.last(body);
        if (isInner && isCalledOnce(body))
            editedInside_.insert(body);
        else
            enqueueCallers(body);
    }

    /// Notes the bodies whose operands may depend on the node.
    void noteCalled(NodeId id) {
        const auto called = known_.called_.find(id);
        if (called == known_.called_.end()) return;
        for (const SubgraphId body : called->second) {
            const Body& state = known_.bodies_[body];
            const bool isLaterCaller = graph_[id].call.op != Op::GetAttr && !state.hasOneCaller &&
                                       graph_.contains(state.firstCaller) &&
                                       graph_.precedes(state.firstCaller, id);
            if (!isLaterCaller) due_.insert(body);
        }
    }

    void enqueue(NodeId id) {
        if (!graph_.contains(id) || std::exchange(known_.entries_[indexOf(id)].queued, true))
            return;
        std::vector<NodeId>& queue = known_.bodies_[graph_.subgraphOf(id)].queue;
        queue.push_back(id);
        std::ranges::push_heap(queue, comesLater());
    }

    void enqueueCallers(SubgraphId body) {
        for (; body != SubgraphId::Root; body = graph_.parent(body)) {
            due_.insert(body);
            for (const NodeId namer : namersOf(body)) enqueue(namer);
        }
    }

    void settleAll() {
        settle(SubgraphId::Root);
        while (!due_.empty()) {
            const SubgraphId body = due_.extract(due_.begin()).value();
            if (!graph_.contains(body)) continue;
            passOperands(body);
            settle(body);
        }
    }

    /// Derives the nodes that wait in one subgraph. True if that reached its output.
    bool settle(SubgraphId subgraph) {
        bool reachedOutput = false;
        for (std::vector<NodeId>& queue = known_.bodies_[subgraph].queue; !queue.empty();
             ++count_) {
            std::ranges::pop_heap(queue, comesLater());
            const NodeId id = queue.back();
            queue.pop_back();
            reachedOutput = reachedOutput || graph_[id].call.op == Op::Output;
            noteCalled(id);
            const std::optional<Value> former = refresh(id);
            noteCalled(id);
            if (subgraph == SubgraphId::Root) keepOperands(id);
            const Value& value = known_.value(id);
            // The value of a node that names a body does not tell whether the body changed.
            const bool namesBody = hasBodies_ && bodyIn(value) != SubgraphId::None;
            if (!former && !namesBody) continue;
            for (const NodeId user : graph_.users(id)) {
                const bool isRewired = inserted_.contains(id) && known_.derivedFrom_.contains(user);
                if (namesBody || !(isRewired || overlooks(user, *former, value))) enqueue(user);
            }
        }
        return reachedOutput;
    }

    void keepOperands(NodeId id) {
        if (!known_.derivedFrom_.empty()) known_.derivedFrom_.erase(id);
        if (graph_.inputs(id).size() < kManyOperands || graph_[id].call.op == Op::Output) return;
        Value::List operands;
        graph_[id].call.forEachNode(
            [&](NodeId input) { operands.push_back(valueSeenBy(id, input)); });
        if (!shareStorage(known_.value(id), operands))
            known_.derivedFrom_[id] = std::move(operands);
    }

    void passOperands(SubgraphId body) {
        NodeId caller = NodeId::None;
        std::size_t callers = 0;
        const auto consider = [&](NodeId id) {
            if (graph_[id].call.op == Op::Output) return;
            if (callers++ == 0 || graph_.precedes(id, caller)) caller = id;
        };
        for (const NodeId namer : namersOf(body)) {
            if (!graph_.contains(namer) || graph_.subgraphNamedBy(namer) != body) continue;
            if (graph_[namer].call.op == Op::CallModule)
                consider(namer);
            else
                std::ranges::for_each(graph_.users(namer), consider);
        }
        const ValueOf valueOf = [&](NodeId input) -> const Value& {
            return valueSeenBy(caller, input);
        };
        const Value::List passed =
            caller == NodeId::None ? Value::List() : operandsFor(graph_, caller, body, valueOf);
        known_.bodies_[body].firstCaller = caller;
        known_.bodies_[body].hasOneCaller = callers == 1 && !passed.empty();
        std::size_t position = 0;
        for (NodeId id = graph_.first(body); id != NodeId::None; id = graph_.next(id)) {
            if (graph_[id].call.op != Op::Placeholder) continue;
            const Value operand = position < passed.size() ? passed[position] : Value();
            ++position;
            if (!isIdentical(std::exchange(known_.operands_[id], operand), operand)) enqueue(id);
        }
    }

    void indexBodiesOf(NodeId id) {
        std::vector<SubgraphId> bodies;
        const auto add = [&](NodeId namer) {
            if (const SubgraphId body = graph_.subgraphNamedBy(namer); body != SubgraphId::None)
                bodies.push_back(body);
        };
        add(id);
        if (graph_[id].call.op != Op::Output)
            for (const NodeId input : graph_.inputs(id))
                if (graph_[input].call.op == Op::GetAttr) add(input);
        if (!bodies.empty()) known_.called_[id] = std::move(bodies);
    }

    /// Returns the former value, if it changed.
    std::optional<Value> refresh(NodeId id) {
        const Call& call = graph_[id].call;
        if (call.op == Op::GetAttr || call.op == Op::CallModule)
            known_.bodies_[graph_.subgraphOf(id)].namers[call.target.text()].insert(id);
        if (hasBodies_) indexBodiesOf(id);
        const auto& operands = known_.operands_;
        const auto operand = call.op == Op::Placeholder ? operands.find(id) : operands.end();
        NodeValue result =
            operand != operands.end() && operand->second.isKnown()
                ? NodeValue{{inOwnStorage(operand->second, id)}}
                : valueOfNode(graph_, id, known_.fallback_,
                              [this, id](NodeId input) -> auto& { return valueSeenBy(id, input); });
        Entry& entry = known_.entries_[indexOf(id)];
        std::optional<Value> former;
        // Copies go on sharing a value that stays, and so compare it at once.
        if (isIdentical(entry.derived.value, result.derived.value))
            result.derived.value = std::move(entry.derived.value);
        else
            former = std::move(entry.derived.value);
        entry = {std::move(result.derived), result.stated};
        return former;
    }

    Metadata& known_;
    const Graph& graph_;
    bool hasBodies_;
    /// Bodies that need their operands passed. A parent is older, and so comes first.
    std::set<SubgraphId> due_;
    /// Bodies whose one caller need not be derived again unless their results change.
    std::set<SubgraphId> editedInside_;
    /// Of nodes with many operands. They are looked at last, when the new operands have values.
    std::vector<edit::SetInput> rewirings_;
    std::set<NodeId> inserted_;  ///< All mentions of these are new, and so among the rewirings.
    std::size_t count_ = 0;
};

Metadata::Metadata(const Graph& graph, Fallback fallback) : fallback_(fallback) {
    Updater(*this, graph).deriveAll();
}

std::size_t Metadata::update(const Graph& graph, const Edits& edits) {
    const auto binds = [](const Edit& e) { return std::holds_alternative<edit::BindSymbol>(e); };
    return std::ranges::any_of(edits, binds) ? Updater(*this, graph).deriveAll()
                                             : Updater(*this, graph).follow(edits);
}

const Metadata::Entry& Metadata::entry(NodeId id) const {
    if (indexOf(id) < entries_.size()) return entries_[indexOf(id)];
    static const Entry unknown;
    return unknown;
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
