#include "core/verify/Replica.h"

#include <algorithm>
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
    affected_.clear();
    for (std::size_t i = 0; i < graph_.idLimit(); ++i) {
        const auto id = static_cast<NodeId>(i);
        indexed_[i] = value(id);
        noteWrites(id);
        if (has(id)) affected_.push_back(id);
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
    affected_.clear();
    if (edits.empty()) return;
    replay(graph_, edits);
    metadata_.update(graph_, edits);
    bool reindexes = false;
    std::unordered_set<NodeId> seen;
    const auto note = [&](NodeId id) {
        if (seen.insert(id).second) affected_.push_back(id);
    };
    const Overloaded noteEdit{[&](const edit::BindSymbol&) { reindexes = true; },
                              [](const edit::InsertSubgraph&) {}, [](const edit::EraseSubgraph&) {},
                              [&](const auto& each) { note(each.id); }};
    for (const Edit& each : edits) std::visit(noteEdit, each);
    const auto isGrouped = [&](NodeId id) { return !inputsInStorageOf(id).empty(); };
    if (reindexes || std::ranges::any_of(affected_, isGrouped)) return index();
    indexed_.resize(graph_.idLimit());
    // NOLINTNEXTLINE(modernize-loop-convert): the list grows meanwhile
    for (std::size_t i = 0; i < affected_.size(); ++i) {
        const NodeId id = affected_[i];
        noteWrites(id);
        if (has(id) && std::exchange(indexed_[indexOf(id)], value(id)) != value(id))
            std::ranges::for_each(graph_.users(id), note);
    }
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
        for (const NodeId input : graph_.inputs(found[i])) {
            if (input == ancestor) return true;
            if (found.size() < kNearby && std::ranges::count(found, input) == 0)
                found.push_back(input);
        }
    }
    return false;
}

}  // namespace fxlens::eval
