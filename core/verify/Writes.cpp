#include "core/verify/Writes.h"

#include <algorithm>

#include "core/ops/Effects.h"

namespace fxlens::eval {
namespace {

constexpr std::size_t kNearby = 256;
/// How many updates of a long chain are evaluated on each side of a site.
constexpr std::size_t kLinks = 4;

class AliasWalk {
public:
    AliasWalk(const Sides& sides, Site& site) : sides_(sides), site_(site) {}

    /// Returns the nodes that it has looked at.
    std::set<NodeId> add() && {
        if (!sides_.before.hasWriters() && !sides_.after.hasWriters()) return {};
        for (const Observation& observation : site_.observations) reach(observation);
        for (const NodeId id : site_.writers) reach(id);
        walk();
        if (deferred_.size() == 1 && isLastAlias(*deferred_.begin())) {
            // All that follows sees the storage through this one node.
            site_.observations.push_back({*deferred_.begin(), *deferred_.begin()});
            return std::move(seen_);
        }
        mayDefer_ = false;
        waiting_.assign(deferred_.begin(), deferred_.end());
        walk();
        return std::move(seen_);
    }

private:
    void walk() {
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
    }

    /// Whether both sides have the node alike, and it updates its first operand in place.
    bool isLink(NodeId id) const {
        if (!sides_.isCommon(id) || !sides_.after.writes(id)) return false;
        const Graph& graph = sides_.after.graph();
        return sides_.before.graph()[id].call == graph[id].call && !graph.inputs(id).empty() &&
               sides_.after.shareStorage(graph.inputs(id)[0], id);
    }

    bool isStart(NodeId id) const { return starts_.contains(id); }

    bool isLastAlias(NodeId last) const {
        for (const Replica* side : sides_.both())
            for (const NodeId id : seen_)
                if (id != last && side->isWritten(id))
                    for (const NodeId user : side->graph().users(id))
                        if (side->graph().precedes(last, user)) return false;
        return true;
    }

    /// Far enough back in a chain of updates, a node can be an input and stand for all before it.
    bool startsAt(NodeId id) {
        if (isStart(id)) return true;
        if (site_.opened.contains(id) || !isLink(id) || ahead_.contains(id) ||
            !behind_.insert(id).second || behind_.size() != kLinks)
            return false;
        const NodeId maker = sides_.before.soleWayTo(id);
        if (maker == NodeId::None || maker != sides_.after.soleWayTo(id) ||
            !sides_.after.inputsInStorageOf(maker).empty())
            return false;
        const Graph& graph = sides_.after.graph();
        if (isInput(graph[maker].call))
            site_.observations.push_back({id, id, graph.last(graph.subgraphOf(id))});
        starts_.insert(id);
        return true;
    }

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
            if (side.shareStorage(input, id) && !startsAt(id)) evaluate(id);
        if (mayDefer_ && deferred_.contains(id)) return;
        for (const NodeId user : graph.users(id)) {
            if (side.writes(user)) site_.writers.insert(user);
            if (!seen_.contains(user) && isLink(user) && ahead_.insert(user).second &&
                ahead_.size() > kLinks)
                deferred_.insert(user);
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
    /// The links of chains that were reached forward and backward, and those where the walk stops.
    std::set<NodeId> ahead_, behind_, deferred_, starts_;
    bool mayDefer_ = true;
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

/// Whether the value's user only reads it, and is done with it then.
bool isOnlyRead(const Sides& sides, const Observation& observation) {
    const NodeId user = observation.user;
    return sides.isCommon(user) && sides.after.graph()[user].call.op != Op::Output &&
           std::ranges::all_of(sides.both(), [&](const Replica* side) {
               const Effects effects = effectsOf(side->graph(), user);
               return !effects.mayWrite() && effects.aliases == Effects::Answer::No;
           });
}

/// Whether each result is a tensor of its own, one that nothing writes to, or one that is only
/// read. Those are added to `onlyRead`.
bool keepsAliasing(const Sides& sides, const Site& site, std::vector<Observation>& onlyRead) {
    std::map<NodeId, NodeId> replaced;
    return std::ranges::all_of(site.observations, [&](const Observation& each) {
        const NodeId old = each.before.node(), now = each.after.node();
        if (!sides.before.isWritten(old) && !sides.after.isWritten(now)) return true;
        const auto isFresh = [](const Replica& side, NodeId id) {
            return id != NodeId::None && side.value(id).tensor() &&
                   side.value(id).tensor()->storage == storageOwnedBy(id);
        };
        if (isFresh(sides.before, old) && isFresh(sides.after, now) &&
            (old == now || (!sides.isCommon(old) && !sides.isCommon(now) &&
                            sides.before.graph().users(old) == sides.after.graph().users(now))))
            return replaced.try_emplace(now, old).first->second == old;
        onlyRead.push_back(each);
        return isOnlyRead(sides, each);
    });
}

}  // namespace

std::set<NodeId> addAliases(const Sides& sides, Site& site) { return AliasWalk(sides, site).add(); }

bool liesBetweenWrites(const Sides& sides, const Site& site) {
    std::vector<Observation> onlyRead;
    if (!keepsAliasing(sides, site, onlyRead)) return false;
    std::set<std::optional<NodeId>> moments;
    std::map<std::uint32_t, NodeId> readThrough;
    const auto isEvaluated = [&](NodeId id) {
        return !sides.isCommon(id) || site.opened.contains(id);
    };
    for (const Replica* side : sides.both()) {
        const auto noteRead = [&](NodeId reader, NodeId input) {
            if (!side->isWritten(input)) return;
            moments.insert(writerBefore(*side, reader));
            if (isEvaluated(input)) moments.insert(writerBefore(*side, input));
        };
        for (const Observation& each : onlyRead)
            noteRead(each.user, (side == &sides.before ? each.before : each.after).node());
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
            if (!isEvaluated(id)) {
                // Two views of one storage would be drawn as two tensors.
                for (const std::uint32_t storage : side->storagesOf(id))
                    if (side->isWritten(id) &&
                        readThrough.try_emplace(storage, id).first->second != id)
                        return false;
                continue;
            }
            if (side->writes(id)) return false;
            for (const NodeId input : side->graph().inputs(id)) {
                noteRead(id, input);
                waiting.push_back(input);
            }
        }
    }
    return moments.empty() || (moments.size() == 1 && moments.begin()->has_value());
}

}  // namespace fxlens::eval
