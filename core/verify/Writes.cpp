#include "core/verify/Writes.h"

#include <algorithm>

namespace fxlens::eval {
namespace {

constexpr std::size_t kNearby = 256;

class AliasWalk {
public:
    AliasWalk(const Sides& sides, Site& site) : sides_(sides), site_(site) {}

    /// Returns the nodes that it has looked at.
    std::set<NodeId> add() && {
        if (!sides_.before.hasWriters() && !sides_.after.hasWriters()) return {};
        for (const Observation& observation : site_.observations) reach(observation);
        for (const NodeId id : site_.writers) reach(id);
        while (!waiting_.empty()) {
            const NodeId id = waiting_.back();
            waiting_.pop_back();
            for (const Replica* side : sides_.both()) {
                if (!side->has(id)) continue;
                if (side->isWritten(id)) addAlias(*side, id);
                if (site_.opened.contains(id) || !sides_.isCommon(id))
                    for (const NodeId input : side->graph().inputs(id)) reach(input);
            }
        }
        return std::move(seen_);
    }

private:
    void reach(NodeId id) {
        if (id != NodeId::None && seen_.insert(id).second) waiting_.push_back(id);
    }

    void reach(const Observation& observation) {
        reach(observation.before.node());
        reach(observation.after.node());
    }

    void evaluate(NodeId id) {
        if (site_.opened.insert(id).second) seen_.erase(id);
        reach(id);
    }

    void addAlias(const Replica& side, NodeId id) {
        const Graph& graph = side.graph();
        // The caller sees what is left in an input.
        if (isInput(graph[id].call) && sides_.isCommon(id) && read_.insert(id).second)
            site_.observations.push_back({id, id, graph.last(graph.subgraphOf(id))});
        for (const NodeId sibling : side.inputsInStorageOf(id)) reach(sibling);
        for (const NodeId input : graph.inputs(id))
            if (side.shareStorage(input, id)) evaluate(id);
        for (const NodeId user : graph.users(id)) {
            if (side.writes(user)) site_.writers.insert(user);
            if (side.writes(user) || side.shareStorage(user, id))
                evaluate(user);
            else if (sides_.isCommon(user))
                addReader(side, user, id);
        }
    }

    void addReader(const Replica& side, NodeId user, NodeId alias) {
        const Call &before = sides_.before.graph()[user].call,
                   &after = sides_.after.graph()[user].call;
        if (!differOnlyInInputs(before, after) && before.op != Op::Output) return;
        const std::vector<Argument> old = operandsOf(before), now = operandsOf(after);
        for (std::size_t i = 0; i < old.size() && i < now.size(); ++i) {
            if ((&side == &sides_.before ? old : now)[i].node() != alias ||
                !readers_.emplace(user, i).second)
                continue;
            const Observation observation{old[i], now[i], user};
            site_.observations.push_back(observation);
            reach(observation);
        }
    }

    const Sides& sides_;
    Site& site_;
    std::vector<NodeId> waiting_;
    std::set<NodeId> seen_, read_;
    std::set<std::pair<NodeId, std::size_t>> readers_;
};

/// The last writer before a node, which is None at the start; nothing if it is far away.
std::optional<NodeId> writerBefore(const Replica& side, NodeId id) {
    for (std::size_t i = 0; i < kNearby; ++i) {
        id = side.graph().previous(id);
        if (id == NodeId::None || side.writes(id)) return id;
    }
    return std::nullopt;
}

/// Whether each result is a tensor of its own, or one that nothing writes to.
bool keepsAliasing(const Sides& sides, const Site& site) {
    std::map<NodeId, NodeId> replaced;
    return std::ranges::all_of(site.observations, [&](const Observation& each) {
        const NodeId old = each.before.node(), now = each.after.node();
        if (!sides.before.isWritten(old) && !sides.after.isWritten(now)) return true;
        const auto isFresh = [](const Replica& side, NodeId id) {
            return id != NodeId::None && side.value(id).tensor() &&
                   side.value(id).tensor()->storage == storageOwnedBy(id);
        };
        return isFresh(sides.before, old) && isFresh(sides.after, now) &&
               (old == now || (!sides.isCommon(old) && !sides.isCommon(now) &&
                               sides.before.graph().users(old) == sides.after.graph().users(now))) &&
               replaced.try_emplace(now, old).first->second == old;
    });
}

}  // namespace

std::set<NodeId> addAliases(const Sides& sides, Site& site) {
    return AliasWalk(sides, site).add();
}

bool liesBetweenWrites(const Sides& sides, const Site& site) {
    if (!keepsAliasing(sides, site)) return false;
    std::set<std::optional<NodeId>> moments;
    std::map<std::uint32_t, NodeId> readThrough;
    for (const Replica* side : sides.both()) {
        std::vector<NodeId> waiting;
        for (const Observation& each : site.observations)
            (side == &sides.before ? each.before : each.after).forEachNode([&](NodeId id) {
                waiting.push_back(id);
            });
        std::set<NodeId> seen;
        while (!waiting.empty()) {
            const NodeId id = waiting.back();
            waiting.pop_back();
            if (!seen.insert(id).second) continue;
            if (sides.isCommon(id) && !site.opened.contains(id)) {
                // Two views of one storage would be drawn as two tensors.
                for (const std::uint32_t storage : side->storagesOf(id))
                    if (side->isWritten(id) && readThrough.try_emplace(storage, id).first->second != id)
                        return false;
                continue;
            }
            if (side->writes(id)) return false;
            for (const NodeId input : side->graph().inputs(id)) {
                if (side->isWritten(input)) moments.insert(writerBefore(*side, id));
                waiting.push_back(input);
            }
        }
    }
    return moments.empty() || (moments.size() == 1 && moments.begin()->has_value());
}

}  // namespace fxlens::eval
