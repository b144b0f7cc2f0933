#include "core/rewrite/passes/Copies.h"

#include <algorithm>
#include <limits>
#include <ranges>

#include "core/ops/Aliases.h"
#include "core/ops/Effects.h"
#include "core/ops/Operator.h"

namespace fxlens {
namespace {

/// When the caller reads an input.
constexpr std::size_t kAfterAll = std::numeric_limits<std::size_t>::max();

}  // namespace

Copies::Copies(const Graph& graph, const std::function<NodeId(NodeId)>& sourceOf)
    : members_(graph.idLimit()) {
    std::vector<NodeId> order;
    for (const SubgraphId subgraph : graph.subgraphs())
        std::ranges::copy(graph.nodes(subgraph), std::back_inserter(order));
    std::size_t time = 0;
    for (const NodeId id : order) {
        const auto isLater = [&](NodeId input) { return !graph.precedes(input, id); };
        if (std::ranges::any_of(graph.inputs(id), isLater)) {
            members_.clear();
            return;
        }
        const NodeId viewed = viewedBy(graph, id);
        const NodeId parent = viewed != NodeId::None ? viewed : sourceOf(id);
        of(id) = {parent, parent == NodeId::None ? id : of(parent).root,
                  viewed == NodeId::None ? id : of(viewed).base, ++time};
        of(of(id).root).isNegated |= hasTrait(graph[id].call, trait::kNegates);
        if (const Effects effects = effectsOf(graph, id); effects.doesWrite()) {
            for (const NodeId operand : effects.written) {
                of(operand).isWrittenBelow = true;
                ofTrees_[of(operand).root].push_back(id);
                ofBases_[of(operand).base].push_back(id);
            }
        }
    }
    if (!ofTrees_.empty()) findLastUses(graph, order);
}

void Copies::findLastUses(const Graph& graph, const std::vector<NodeId>& order) {
    for (const NodeId id : std::views::reverse(order)) {
        Member &member = of(id), &base = of(member.base);
        for (const NodeId user : graph.users(id)) {
            base.lastRead = std::max(base.lastRead, of(user).time);
            const std::size_t last = of(user).parent == id ? of(user).lastBelow : of(user).time;
            member.secondLatest = std::max(member.secondLatest, std::min(member.latest, last));
            if (last <= member.latest) continue;
            member.latest = last;
            member.latestUser = user;
        }
        member.lastBelow = std::max(member.time, member.latest);
        if (member.parent != NodeId::None)
            of(member.parent).isWrittenBelow |= member.isWrittenBelow;
    }
    for (const NodeId id : order) {
        Member& member = of(id);
        if (member.parent == NodeId::None) {
            const Op op = graph[id].call.op;
            member.lastOutside = op == Op::Placeholder || op == Op::GetAttr ? kAfterAll : 0;
            continue;
        }
        const Member& parent = of(member.parent);
        member.lastOutside = std::max(
            parent.lastOutside, parent.latestUser == id ? parent.secondLatest : parent.latest);
    }
}

NodeId Copies::writerWithin(const Writers& writers, NodeId maker, std::size_t after,
                            std::size_t before) const {
    const auto all = writers.find(maker);
    if (all == writers.end()) return NodeId::None;
    const auto first =
        std::ranges::upper_bound(all->second, after, {}, [&](NodeId id) { return of(id).time; });
    return first != all->second.end() && of(*first).time < before ? *first : NodeId::None;
}

NodeId Copies::writeBetween(const Graph& graph, NodeId source, NodeId copy) const {
    if (knows(source) && knows(copy) && of(source).root == of(copy).root) {
        const Member& member = of(copy);
        const bool isOnlyRead =
            !member.isWrittenBelow &&
            writerWithin(ofTrees_, member.root, member.time, member.lastBelow) == NodeId::None;
        if (isOnlyRead || member.lastOutside <= member.time) return NodeId::None;
        // A write that needs the copy at the start needs it still.
        const NodeId base = of(source).base;
        const bool outlives = of(base).parent == NodeId::None && of(base).lastOutside == kAfterAll;
        for (const NodeId writer :
             {writerWithin(ofBases_, base, member.time, member.lastRead),
              writerWithin(ofBases_, copy, member.time, outlives ? kAfterAll : of(base).lastRead)})
            if (graph.contains(writer)) return writer;
    }
    return fxlens::writeBetween(graph, source, copy);
}

bool Copies::isLazilyNegated(const Graph& graph, NodeId id) const {
    return (!knows(id) || of(of(id).root).isNegated) && fxlens::isLazilyNegated(graph, id);
}

bool Copies::isWritten(const Graph& graph, NodeId id) const {
    if (knows(id) && ofBases_.contains(of(id).base)) return true;
    return (!knows(id) || ofTrees_.contains(of(id).root)) && !writersOf(graph, id).empty();
}

NodeId Copies::writerOf(const Graph& graph, NodeId id) const {
    const std::vector<NodeId>* suspects = &graph.users(id);
    if (knows(id)) {
        const auto writers = ofTrees_.find(of(id).root);
        if (writers == ofTrees_.end()) return NodeId::None;
        if (writers->second.size() < suspects->size()) suspects = &writers->second;
    }
    const auto found =
        std::ranges::find_if(*suspects, [&](NodeId each) { return writesTo(graph, each, id); });
    return found == suspects->end() ? NodeId::None : *found;
}

}  // namespace fxlens
