#include "core/fusion/FlexGemmCall.h"
#include "core/passes/Passes.h"

namespace fxlens {
namespace {

Outcome fuseEpilogue(const Match& match, Rewriter& rewriter) {
    const Graph& graph = rewriter.graph();
    if (flexGemmCalling(graph, graph.subgraphOf(match.anchor)) != NodeId::None)
        return declined("It is in a flex_gemm already.");
    const GemmRegion region = regionAfter(graph, match.anchor);
    if (!region.fusable) return declined(region.end);
    if (region.epilogueSize(graph) == 0) return declined("Nothing fuses. " + region.end);
    std::string summary = region.summary(graph);
    fuse(rewriter, region);
    return fired(std::move(summary));
}

}  // namespace

Pass fuseFlexGemm() {
    const Pattern anyGemm =
        pattern::make({.kind = PatternExpr::Kind::VarArgs, .targets = gemmTargets()});
    const Rule rule{"fuse_flex_gemm", anyGemm, fuseEpilogue};
    return {rule.name,
            "Turns each GEMM and what one kernel can compute of its users into a flex_gemm.",
            "",
            {{.order = Sweep::Order::Backward, .rules = {rule}}}};
}

}  // namespace fxlens
