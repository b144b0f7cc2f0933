#include "core/fusion/FlexGemmCall.h"
#include "core/passes/BuiltIn.h"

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

Sweeps fuseFlexGemm() {
    const Pattern anyGemm =
        pattern::make({.kind = PatternExpr::Kind::VarArgs, .targets = gemmTargets()});
    return {{Sweep::Order::Backward, {{"fuse_flex_gemm", anyGemm, fuseEpilogue}}}};
}

}  // namespace fxlens
