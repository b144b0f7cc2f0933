#include "core/base/Strings.h"
#include "core/rewrite/passes/BuiltIn.h"
#include "core/rewrite/passes/RuleParts.h"
#include "core/rewrite/pattern/Sort.h"

namespace fxlens {
namespace {

Outcome sortAtOutput(const Match& match, Rewriter& rewriter) {
    const auto moves = sortStably(rewriter, rewriter.graph().subgraphOf(match.anchor));
    if (!moves) return declined("The graph has a cycle.");
    if (moves == 0) return declined("Every node already follows its inputs.");
    return fired("Moving " + counted(*moves, "node") + " puts each after its inputs.");
}

}  // namespace

Sweeps stableTopologicalSort() {
    return {{Sweep::Order::Backward, {{"sort", outputPattern(), sortAtOutput}}}};
}

}  // namespace fxlens
