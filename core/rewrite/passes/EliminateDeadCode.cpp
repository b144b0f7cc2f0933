#include "core/ops/Effects.h"
#include "core/rewrite/passes/BuiltIn.h"

namespace fxlens {
namespace {

Outcome eraseIfDead(const Match& match, Rewriter& rewriter) {
    const Graph& graph = rewriter.graph();
    if (!graph.users(match.anchor).empty()) return declined("Its result is used.");
    if (hasSideEffects(graph, match.anchor))
        return declined("It is an input or the output, or it may have a side effect.");
    rewriter.erase(match.anchor);
    return fired("Nothing uses " + graph[match.anchor].name + ".");
}

}  // namespace

Sweeps eliminateDeadCode() {
    return {{Sweep::Order::Backward, {{"dead_node", pattern::anyNode(), eraseIfDead}}}};
}

}  // namespace fxlens
