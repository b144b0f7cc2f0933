#include "core/verify/Replica.h"

#include <algorithm>
#include <ranges>
#include <span>
#include <unordered_set>
#include <utility>

#include "core/base/Overloaded.h"
#include "core/ir/Targets.h"
#include "core/ops/Effects.h"
#include "core/ops/Operator.h"

namespace fxlens::eval {
namespace {

constexpr std::size_t kNearby = 200;

}  // namespace

Replica::Replica(Graph graph) : graph_(std::move(graph)), metadata_(graph_) { index(); }

void Replica::index() {
    groupInputs();
    indexed_.resize(graph_.idLimit());
    ways_.clear();
    results_.read(graph_, metadata_);
    for (std::size_t i = 0; i < graph_.idLimit(); ++i) {
        const auto id = static_cast<NodeId>(i);
        indexed_[i] = value(id);
        noteWrites(id);
    }
}

void Replica::groupInputs() {
    std::map<std::uint32_t, std::vector<NodeId>> byStorage;
    for (const NodeId id : graph_.nodes())
        if (const TensorMeta* stated = graph_[id].stated.tensor();
            stated && stated->storage && graph_[id].call.op == Op::Placeholder)
            byStorage[*stated->storage].push_back(id);
    groups_.clear();
    groupOf_.clear();
    for (auto& [storage, inputs] : byStorage) {
        if (inputs.size() < 2) continue;
        for (const NodeId id : inputs) groupOf_[storageOwnedBy(id)] = groups_.size();
        groups_.push_back(std::move(inputs));
    }
}

void Replica::apply(const Edits& edits) {
    rewirings_ = decltype(rewirings_)();
    results_.forgetChanges();
    if (edits.empty()) return;
    const Edits inverse = replay(graph_, edits);
    metadata_.update(graph_, edits);
    noteRewirings(edits, inverse);
    const auto binds = [](const Edit& e) { return std::holds_alternative<edit::BindSymbol>(e); };
    const auto isGrouped = [&](const auto& each) { return !inputsInStorageOf(each.first).empty(); };
    if (std::ranges::any_of(edits, binds) || std::ranges::any_of(rewirings_, isGrouped))
        return index();

    if (const NodeId output = results_.output(); output != graph_.last() || !rewiringOf(output))
        results_.read(graph_, metadata_);
    else
        for (const auto& [position, inputs] : *rewiringOf(output))
            results_.set(position, inputs.second, value(inputs.second));
    indexed_.resize(graph_.idLimit());
    std::vector<NodeId> waiting;
    waiting.reserve(rewirings_.size());
    for (const auto& [id, rewiring] : rewirings_) waiting.push_back(id);
    std::unordered_set<NodeId> seen(waiting.begin(), waiting.end());
    while (!waiting.empty()) {
        const NodeId id = waiting.back();
        waiting.pop_back();
        noteWrites(id);
        forgetWaysThrough(id);
        if (!has(id) || std::exchange(indexed_[indexOf(id)], value(id)) == value(id)) continue;
        results_.update(id, value(id));
        if (!ways_.empty())
            for (const NodeId input : graph_.inputs(id)) forgetWaysThrough(input);
        for (const NodeId user : graph_.users(id))
            if (seen.insert(user).second) waiting.push_back(user);
    }
}

void Replica::noteRewirings(const Edits& edits, const Edits& inverse) {
    const auto forgetInputs = [&](const Call& call) {
        if (!ways_.empty()) call.forEachNode([&](NodeId input) { forgetWaysThrough(input); });
    };
    const auto touch = [&](NodeId id) -> std::optional<Rewiring>& {
        forgetWaysThrough(id);
        return rewirings_.try_emplace(id, std::in_place).first->second;
    };
    for (std::size_t i = 0; i < edits.size(); ++i) {
        const Edit& undo = inverse[edits.size() - 1 - i];
        const Overloaded note{
            [](const edit::BindSymbol&) {},
            [](const edit::InsertSubgraph&) {},
            [](const edit::EraseSubgraph&) {},
            [&](const edit::SetInput& e) {
                const NodeId former = std::get<edit::SetInput>(undo).input;
                forgetWaysThrough(former);
                forgetWaysThrough(e.input);
                if (auto& rewiring = touch(e.id))
                    rewiring->try_emplace(e.mention, former, former).first->second.second = e.input;
            },
            [&](const edit::SetCall& e) {
                forgetInputs(std::get<edit::SetCall>(undo).call);
                forgetInputs(e.call);
                touch(e.id).reset();
            },
            [&](const edit::InsertNode& e) {
                forgetInputs(e.node.call);
                touch(e.id).reset();
            },
            [&](const edit::EraseNode& e) {
                forgetInputs(std::get<edit::InsertNode>(undo).node.call);
                touch(e.id).reset();
            },
            [&](const auto& e) {
                forgetInputs(graph_[e.id].call);
                touch(e.id);
            }};
        std::visit(note, edits[i]);
    }
}

const Replica::Rewiring* Replica::rewiringOf(NodeId id) const {
    static const Rewiring none;
    const auto found = rewirings_.find(id);
    if (found == rewirings_.end()) return &none;
    return found->second ? &*found->second : nullptr;
}

void Replica::forgetWaysThrough(NodeId id) {
    if (!ways_.contains(id)) return;
    for (std::vector<NodeId> waiting{id}; !waiting.empty();) {
        id = waiting.back();
        waiting.pop_back();
        if (ways_.erase(id) > 0) std::ranges::copy(graph_.users(id), std::back_inserter(waiting));
    }
}

NodeId Replica::soleWayTo(NodeId last) const {
    std::vector<NodeId> below;
    NodeId id = last;
    while (!ways_.contains(id)) {
        const NodeId parent = graph_.inputs(id).empty() ? NodeId::None : graph_.inputs(id)[0];
        if (parent == NodeId::None || !graph_.precedes(parent, id) || !shareStorage(parent, id))
            ways_[id] = {id};
        else
            below.push_back(std::exchange(id, parent));
    }
    Way way = ways_[id];
    for (const NodeId child : below | std::views::reverse) {
        for (const NodeId user : graph_.users(id)) {
            if (user == child || way.maker == NodeId::None) continue;
            if (shareStorage(user, id)) way.maker = NodeId::None;
            if (way.lastReader == NodeId::None || graph_.precedes(way.lastReader, user))
                way.lastReader = user;
        }
        ways_[id = child] = way;
    }
    if (way.maker == NodeId::None ||
        (way.lastReader != NodeId::None && !graph_.precedes(way.lastReader, last)))
        return NodeId::None;
    return graph_.inputs(way.maker).size() <= 1 || !writes(way.maker) ? way.maker : NodeId::None;
}

void Replica::noteWrites(NodeId id) {
    if (const auto known = writers_.extract(id))
        for (const std::uint32_t storage : known.mapped())
            if (--written_[storage] == 0) written_.erase(storage);
    if (!has(id)) return;
    const Effects effects = effectsOf(graph_, id);
    const bool isForEffect = effects.mayWrite() && effects.other == Effects::Answer::Unknown &&
                             graph_.users(id).empty() && !graph_[id].stated.isKnown();
    if (!effects.doesWrite() && !isForEffect) return;
    std::vector<std::uint32_t>& storages = writers_[id];
    for (const NodeId operand : effects.written)
        for (const std::uint32_t storage : storagesOf(operand))
            ++written_[storages.emplace_back(storage)];
}

std::vector<std::uint32_t> Replica::storagesOf(NodeId id) const {
    const Value& known = value(id);
    std::vector<std::uint32_t> storages;
    for (const Value& item : known.list() ? std::span(*known.list()) : std::span(&known, 1))
        if (item.tensor() && item.tensor()->storage) storages.push_back(*item.tensor()->storage);
    if (storages.empty() && !known.scalar()) storages.push_back(storageOwnedBy(id));
    for (std::uint32_t& storage : storages)
        if (const auto group = groupOf_.find(storage); group != groupOf_.end())
            storage = storageOwnedBy(groups_[group->second][0]);
    return storages;
}

const std::vector<NodeId>& Replica::inputsInStorageOf(NodeId id) const {
    static const std::vector<NodeId> none;
    const auto group = groupOf_.find(storageOwnedBy(id));
    return group == groupOf_.end() ? none : groups_[group->second];
}

bool Replica::comesFromUnknown(NodeId id) const {
    for (std::size_t i = 0; i < kNearby; ++i) {
        const Call& call = graph_[id].call;
        if (!call.calls(target::kGetItem) && familyOf(call) != Family::View)
            return call.op == Op::CallFunction && metadata_.isStated(id) && packetOf(call).empty();
        if (graph_.inputs(id).empty()) break;
        id = graph_.inputs(id)[0];
    }
    return false;
}

bool Replica::isWritten(NodeId id) const {
    return hasWriters() && has(id) &&
           std::ranges::any_of(storagesOf(id),
                               [&](std::uint32_t storage) { return written_.contains(storage); });
}

bool Replica::shareStorage(NodeId a, NodeId b) const {
    const TensorMeta *x = value(a).tensor(), *y = value(b).tensor();
    if (x && y && x->storage && y->storage && groups_.empty()) return x->storage == y->storage;
    const std::vector<std::uint32_t> first = storagesOf(a);
    return std::ranges::find_first_of(first, storagesOf(b)) != first.end();
}

bool Replica::closelyFollows(NodeId id, NodeId ancestor) const {
    std::vector<NodeId> found{id};
    for (std::size_t i = 0; i < found.size() && i < kNearby; ++i) {
        if (std::ranges::binary_search(graph_.users(ancestor), found[i])) return true;
        for (const NodeId input : graph_.inputs(found[i])) {
            if (found.size() == kNearby) break;
            if (std::ranges::count(found, input) == 0) found.push_back(input);
        }
    }
    return false;
}

}  // namespace fxlens::eval
