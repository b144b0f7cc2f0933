#pragma once

#include <functional>
#include <set>

#include "core/base/Progress.h"
#include "core/gemm/fusion/FusionRules.h"

namespace fxlens {

/// A matrix product of a graph, and what `fuse_flex_gemm` makes of it.
struct PlannedGemm {
    NodeId node;
    std::string op;      ///< "aten.mm.default"
    std::string module;  ///< "layers.3.mlp.up_proj"; empty if the file does not say.
    /// The batch, M, N and K. Empty if the file does not say.
    Sizes sizes;
    /// The nodes that its kernels replace, in program order; itself alone if it stays as it is.
    /// No node is in two regions, so this is empty if it runs in the kernel of `joinedWith`.
    std::vector<NodeId> region;
    NodeId joinedWith = NodeId::None;
    std::string stops;  ///< Why no more is fused, in whole sentences.
    /// What fusing saves. `outside` is what Inductor's own kernels no longer read and write.
    Traffic saved;
    /// Else a symbol has no value, and `saved` rests on a trial size: it must not be shown.
    bool sized = true;
    /// Its flex_gemm nodes in `FusionPlan::fused`. A joint Q, K and V may have several.
    std::vector<NodeId> kernels;
    /// All that its steps have added to `FusionPlan::fused`, beside the product.
    std::vector<NodeId> made;
    /// The products behind whose GEMMs this one has put a norm's scale.
    std::vector<NodeId> dependents;
};

struct FusionPlan {
    /// The graph after the pass. A node that is still there has the id that it had.
    Graph fused;
    /// Every product, those that cannot be fused too, in program order.
    std::vector<PlannedGemm> gemms;
    std::vector<Step> steps;  ///< Those that lead to `fused`.
};

struct PlanOptions {
    /// Whether to try a rule at a product of the given graph. By default all are tried.
    std::function<bool(const FusionRule& rule, NodeId product)> allows;
    /// Called after a rule has fired, and may add to its step.
    std::function<void(Rewriter& rewriter, const FusionOutcome& outcome)> amend;
    Progress progress;
};

/// Runs the rules of `fuse_flex_gemm` on a copy of the graph. Throws Cancelled.
FusionPlan planFusions(const Graph& graph, const PlanOptions& options = {});

}  // namespace fxlens
