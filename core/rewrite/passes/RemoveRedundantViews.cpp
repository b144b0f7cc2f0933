#include <fmt/format.h>

#include "core/ops/Effects.h"
#include "core/ops/meta/DTypes.h"
#include "core/rewrite/passes/BuiltIn.h"
#include "core/rewrite/passes/RuleParts.h"

namespace fxlens {
namespace {

using namespace pattern;

/// What a view as another dtype views; None for any other node.
NodeId sourceOf(const Graph& graph, NodeId id) {
    const Call& call = graph[id].call;
    const NodeId source = call.calls(target::kViewDType) && call.args.size() == 2
                              ? call.args[0].node()
                              : NodeId::None;
    return source != NodeId::None && graph.precedes(source, id) ? source : NodeId::None;
}

/// The tensor behind a view, and then all its views as other dtypes that come before this one.
std::vector<NodeId> earlierViews(const Graph& graph, NodeId view) {
    NodeId root = view;
    while (sourceOf(graph, root) != NodeId::None) root = sourceOf(graph, root);
    std::vector<NodeId> views{root};
    for (std::size_t i = 0; i < views.size(); ++i)
        for (const NodeId user : graph.users(views[i]))
            if (sourceOf(graph, user) == views[i] && graph.precedes(user, view))
                views.push_back(user);
    return views;
}

Outcome reuseEarlierView(const Match& match, Rewriter& rewriter) {
    const Graph& graph = rewriter.graph();
    const std::vector<NodeId> views = earlierViews(graph, match.anchor);
    const std::string& root = graph[views[0]].name;
    if (views.size() == 1) return declined("It is the first such view of " + root + ".");
    for (const NodeId view : views) {
        const TensorMeta* tensor = graph[view].stated.tensor();
        const bool same = view == views[0]
                              ? tensor && tensor->dtype == meta::dtypeIn(match["dtype"])
                              : graph[view].call.args[1] == match["dtype"];
        if (!same) continue;
        std::string reason = fmt::format("{} is the same storage as that dtype.", graph[view].name);
        replaceMatch(rewriter, match, view);
        return fired(std::move(reason));
    }
    return declined("No earlier view of " + root + " has that dtype.");
}

Outcome eraseIfUnused(const Match& match, Rewriter& rewriter) {
    const Graph& graph = rewriter.graph();
    if (!graph.users(match.anchor).empty()) return declined("Its result is used.");
    const NodeId source = match["x"].node();
    rewriter.erase(match.anchor);
    if (source != NodeId::None && !hasSideEffects(graph, source) &&
        sourceOf(graph, source) == NodeId::None)
        rewriter.eraseUnused({source});
    return fired("Nothing uses " + graph[match.anchor].name + ".");
}

}  // namespace

Sweeps removeRedundantViews() {
    const Pattern view = call(target::kViewDType, {capture("x"), capture("dtype")});
    return {{Sweep::Order::Forward, {{"repeated_dtype_view", view, reuseEarlierView}}},
            {Sweep::Order::Backward, {{"unused_dtype_view", view, eraseIfUnused}}}};
}

}  // namespace fxlens
