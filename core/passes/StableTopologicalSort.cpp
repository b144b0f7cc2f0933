#include "core/base/Strings.h"
#include "core/passes/Passes.h"
#include "core/pattern/Sort.h"

namespace fxlens {
namespace {

Outcome sortAtOutput(const Match& match, Rewriter& rewriter) {
    const auto moves = sortStably(rewriter, rewriter.graph().subgraphOf(match.anchor));
    if (!moves) return declined("The graph has a cycle.");
    if (moves == 0) return declined("Every node already follows its inputs.");
    return fired("Moving " + counted(*moves, "node") + " puts each after its inputs.");
}

}  // namespace

Pass stableTopologicalSort() {
    const Pattern output = pattern::make({
        .kind = PatternExpr::Kind::Call,
        .op = Op::Output,
        .targets = {"output"},
        .args = {pattern::ignored()},
    });
    return {"stable_topological_sort",
            "Moves each node after its inputs, and keeps the order otherwise.",
            "PyTorch 2.14.1",
            {{Sweep::Order::Backward, {{"sort", output, sortAtOutput}}}}};
}

}  // namespace fxlens
