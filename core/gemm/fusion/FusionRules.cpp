#include "core/gemm/fusion/FusionRules.h"

#include <array>

#include "core/base/Diagnostic.h"
#include "core/gemm/fusion/FlexGemmCall.h"
#include "core/gemm/fusion/Lowering.h"

namespace fxlens {
namespace {

FusionOutcome fuseRegion(Rewriter& rewriter, NodeId product) {
    const Graph& graph = rewriter.graph();
    const GemmRegion region = regionAfter(graph, lowerProduct(rewriter, product));
    std::string summary = region.summary(graph);
    if (region.epilogueSize(graph) == 0) return {.reason = std::move(summary), .end = region.end};
    return {.fired = true,
            .reason = std::move(summary),
            .made = {fuse(rewriter, region)},
            .saved = region.saved(),
            .end = region.end};
}

}  // namespace

FusionOutcome FusionRule::apply(Rewriter& rewriter, NodeId product) const {
    const Graph& graph = rewriter.graph();
    if (flexGemmCalling(graph, graph.subgraphOf(product)) != NodeId::None)
        return {.reason = "It is in a flex_gemm already."};
    try {
        return rewrite(rewriter, product);
    } catch (const InputError& error) {
        const std::string reason = "No kernel fits it: " + std::string(error.what()) + ".";
        return {.reason = reason, .end = reason};
    }
}

std::span<const FusionRule> fusionRules() {
    static const auto rules = std::to_array<FusionRule>({{"join_products", joinProducts},
                                                         {"split_product", splitProduct},
                                                         {"defer_row_scale", deferRowScale},
                                                         {"fuse_flex_gemm", fuseRegion}});
    return rules;
}

}  // namespace fxlens
