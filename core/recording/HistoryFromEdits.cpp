#include "core/recording/HistoryFromEdits.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "core/ir/print/GraphLimits.h"

namespace fxlens::records {
namespace {

void requireRoomBelow(const Graph& graph, SubgraphId parent) {
    std::size_t depth = 0;
    for (SubgraphId at = parent; graph.contains(at); at = graph.parent(at)) ++depth;
    if (depth > kMaxSubgraphDepth)
        throw std::invalid_argument(
            fmt::format("subgraphs nest deeper than {} levels", kMaxSubgraphDepth));
}

void requireShallowAfter(History& history, const Edits& edits) {
    const auto addsSubgraph = [](const Edit& edit) {
        return std::holds_alternative<edit::InsertSubgraph>(edit);
    };
    if (std::ranges::none_of(edits, addsSubgraph)) return;
    Rewriter guarded = history.rewriter();
    for (const Edit& edit : edits) {
        if (addsSubgraph(edit))
            requireRoomBelow(history.graph(), std::get<edit::InsertSubgraph>(edit).parent);
        guarded.record(edit);
    }
}

}  // namespace

void IdBudget::charge(const Graph& graph, const Edits& edits) {
    auto limit = static_cast<std::int64_t>(graph.idLimit());
    std::int64_t spare = spare_ + limit;
    std::int64_t subgraphs = 0;
    for (const Edit& edit : edits) {
        if (const auto* node = std::get_if<edit::InsertNode>(&edit)) {
            limit = std::max(limit, static_cast<std::int64_t>(node->id) + 1);
            ++spare;
        } else if (const auto* body = std::get_if<edit::InsertSubgraph>(&edit);
                   body && !graph.contains(static_cast<SubgraphId>(indexOf(body->id) - 1))) {
            subgraphs = std::max(subgraphs, static_cast<std::int64_t>(body->id));
        }
    }
    spare -= limit + subgraphs;
    if (spare < 0) throw std::invalid_argument("an id is too large for the number of nodes");
    spare_ = spare;
}

Graph graphOf(std::string name, Edits insertions, IdBudget& budget) {
    Graph graph(std::move(name));
    budget.charge(graph, insertions);
    Edits one(1), postponed;
    for (Edit& edit : insertions) {
        if (const auto* body = std::get_if<edit::InsertSubgraph>(&edit))
            requireRoomBelow(graph, body->parent);
        if (auto* insert = std::get_if<edit::InsertNode>(&edit)) {
            bool early = false;
            insert->node.call.forEachNode([&](NodeId id) { early = early || !graph.contains(id); });
            if (early)
                postponed.emplace_back(
                    edit::SetCall{insert->id, std::exchange(insert->node.call, {})});
        }
        one[0] = std::move(edit);
        replay(graph, one);
    }
    replay(graph, postponed);
    return graph;
}

void addStep(History& history, StepId parent, Step step, IdBudget& budget) {
    if (indexOf(parent) >= history.size())
        throw std::invalid_argument(fmt::format("there is no state {} yet", indexOf(parent)));
    history.goTo(parent);
    const Graph& graph = history.graph();
    budget.charge(graph, step.edits);
    const auto isUnknown = [&](NodeId id) { return indexOf(id) >= graph.idLimit(); };
    std::erase_if(step.cause.matched, isUnknown);
    if (isUnknown(step.cause.anchor)) step.cause.anchor = NodeId::None;
    requireShallowAfter(history, step.edits);
    const std::size_t expected = history.size();
    if (indexOf(history.commit(std::move(step))) != expected)
        throw std::invalid_argument("it repeats an earlier step from the same state");
}

}  // namespace fxlens::records
