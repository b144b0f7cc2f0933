#include "core/rewrite/passes/FreeCopies.h"

#include <algorithm>
#include <ranges>

#include "core/ops/Aliases.h"
#include "core/ops/Effects.h"
#include "core/ops/Operator.h"

namespace fxlens {
namespace {

/// Were all copies replaced, the nodes of each storage would form a tree. Times are places in the
/// order of the nodes.
struct Member {
    NodeId parent = NodeId::None, root = NodeId::None;
    std::size_t time = 0;
    std::size_t lastBelow = 0;  ///< The last use of it, or of anything below it.
    /// The two latest of those among its users, so that a child can leave its own out.
    std::size_t latest = 0, secondLatest = 0;
    NodeId latestUser = NodeId::None;
    std::size_t lastOutside = 0;  ///< The last use of the tree that does not go through it.
    bool isWritten = false, isNegated = false;  ///< Of a root: anything in its tree.
};

}  // namespace

FreeCopies::FreeCopies(const Graph& graph, const std::function<NodeId(NodeId)>& sourceOf)
    : free_(graph.idLimit()), written_(graph.idLimit()) {
    std::vector<Member> members(graph.idLimit());
    const auto of = [&](NodeId id) -> Member& { return members[indexOf(id)]; };
    std::vector<NodeId> order;
    for (const SubgraphId subgraph : graph.subgraphs())
        std::ranges::copy(graph.nodes(subgraph), std::back_inserter(order));
    std::size_t time = 0;
    for (const NodeId id : order) {
        const auto isLater = [&](NodeId input) { return !graph.precedes(input, id); };
        if (std::ranges::any_of(graph.inputs(id), isLater)) return;
        const NodeId viewed = viewedBy(graph, id);
        const NodeId parent = viewed != NodeId::None ? viewed : sourceOf(id);
        of(id) = {parent, parent == NodeId::None ? id : of(parent).root, ++time};
        of(of(id).root).isNegated |= hasTrait(graph[id].call, trait::kNegates);
        if (const Effects effects = effectsOf(graph, id); effects.doesWrite())
            for (const NodeId operand : effects.written) of(of(operand).root).isWritten = true;
    }
    for (const NodeId id : std::views::reverse(order)) {
        Member& member = of(id);
        for (const NodeId user : graph.users(id)) {
            const std::size_t last = of(user).parent == id ? of(user).lastBelow : of(user).time;
            member.secondLatest = std::max(member.secondLatest, std::min(member.latest, last));
            if (last <= member.latest) continue;
            member.latest = last;
            member.latestUser = user;
        }
        member.lastBelow = std::max(member.time, member.latest);
    }
    for (const NodeId id : order) {
        Member& member = of(id);
        if (member.parent == NodeId::None) {
            // The caller reads an input after everything.
            const Op op = graph[id].call.op;
            member.lastOutside = op == Op::Placeholder || op == Op::GetAttr ? time + 1 : 0;
            continue;
        }
        const Member &parent = of(member.parent), &root = of(member.root);
        member.lastOutside = std::max(
            parent.lastOutside, parent.latestUser == id ? parent.secondLatest : parent.latest);
        written_[indexOf(id)] = root.isWritten;
        free_[indexOf(id)] =
            !root.isNegated && (!root.isWritten || member.lastOutside <= member.time);
    }
}

}  // namespace fxlens
