#include "core/ir/Rewriter.h"

#include <algorithm>
#include <ranges>
#include <utility>

namespace fxlens {

// NOLINTNEXTLINE(bugprone-exception-escape): the inverse of an applied edit always fits
Rewriter::~Rewriter() {
    for (; !inverses_.empty(); inverses_.pop_back()) graph_.apply(inverses_.back());
}

NodeId Rewriter::insertBefore(NodeId before, Node node) {
    return insert(graph_.subgraphOf(before), before, std::move(node));
}

NodeId Rewriter::append(SubgraphId subgraph, Node node) {
    return insert(subgraph, NodeId::None, std::move(node));
}

void Rewriter::erase(NodeId id) { record(edit::EraseNode{id}); }

void Rewriter::eraseUnused(const std::vector<NodeId>& nodes) {
    for (const NodeId id : std::views::reverse(nodes))
        if (graph_.contains(id) && graph_.users(id).empty()) erase(id);
}

void Rewriter::moveBefore(NodeId id, NodeId before) { record(edit::MoveNode{id, before}); }

void Rewriter::replaceUses(NodeId from, NodeId to) {
    if (from == to) return;
    for (const NodeId user : std::vector(graph_.users(from))) {
        if (user == to) continue;
        for (const std::uint32_t mention : graph_.mentions(user, from))
            record(edit::SetInput{user, mention, to});
    }
}

void Rewriter::setCall(NodeId id, Call call) { record(edit::SetCall{id, std::move(call)}); }

void Rewriter::setStated(NodeId id, Value value) { record(edit::SetStated{id, std::move(value)}); }

SubgraphId Rewriter::addSubgraph(SubgraphId parent, std::string name) {
    const auto id = static_cast<SubgraphId>(graph_.bodies_.size());
    record(edit::InsertSubgraph{id, parent, std::move(name)});
    return id;
}

void Rewriter::eraseSubgraph(SubgraphId id) {
    for (const SubgraphId child : std::vector(graph_.children(id))) eraseSubgraph(child);
    eraseUnused(graph_.nodes(id));
    // What is left uses nodes out of order.
    for (const NodeId node : graph_.nodes(id)) setCall(node, {});
    eraseUnused(graph_.nodes(id));
    record(edit::EraseSubgraph{id});
}

void Rewriter::bindSymbol(std::string symbol, std::optional<std::int64_t> value) {
    record(edit::BindSymbol{std::move(symbol), value});
}

Step Rewriter::finish(Cause cause) {
    Step step{std::move(cause), std::exchange(edits_, {}), std::exchange(inverses_, {})};
    std::ranges::reverse(step.inverse);
    for (const Edit& edit : step.inverse) graph_.apply(edit);
    return step;
}

NodeId Rewriter::insert(SubgraphId subgraph, NodeId before, Node node) {
    const auto id = static_cast<NodeId>(graph_.idLimit());
    node.name = graph_.freshName(subgraph, node.name);
    record(edit::InsertNode{id, subgraph, before, std::move(node)});
    return id;
}

void Rewriter::record(Edit edit) {
    inverses_.push_back(graph_.apply(edit));
    edits_.push_back(std::move(edit));
}

}  // namespace fxlens
