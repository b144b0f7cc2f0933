#include "core/base/Diagnostic.h"
#include "core/base/Strings.h"
#include "core/gemm/fusion/FlexGemmCall.h"
#include "core/gemm/fusion/Lowering.h"
#include "core/rewrite/passes/BuiltIn.h"

namespace fxlens {
namespace {

Outcome fuseEpilogue(const Match& match, Rewriter& rewriter) {
    const Graph& graph = rewriter.graph();
    if (flexGemmCalling(graph, graph.subgraphOf(match.anchor)) != NodeId::None)
        return declined("It is in a flex_gemm already.");
    NodeId gemm = NodeId::None;
    try {
        gemm = lowerProduct(rewriter, match.anchor);
    } catch (const InputError& error) {
        return declined("No kernel fits it: " + std::string(error.what()) + ".");
    }
    const GemmRegion region = regionAfter(graph, gemm);
    if (!region.fusable) return declined(region.end);
    if (region.epilogueSize(graph) == 0) return declined("Nothing fuses. " + region.end);
    std::string summary = region.summary(graph);
    fuse(rewriter, region);
    return fired(std::move(summary));
}

}  // namespace

Sweeps fuseFlexGemm() {
    const auto ruleFor = [](Op op) {
        std::vector<Name> targets = productTargets();
        std::erase_if(targets, [&](Name name) {
            return contains(name.text(), ".") == (op == Op::CallMethod);
        });
        return Rule{
            op == Op::CallMethod ? "fuse_method" : "fuse_flex_gemm",
            pattern::make({.kind = PatternExpr::Kind::VarArgs, .op = op, .targets = targets}),
            fuseEpilogue};
    };
    return {{Sweep::Order::Backward, {ruleFor(Op::CallFunction), ruleFor(Op::CallMethod)}}};
}

}  // namespace fxlens
