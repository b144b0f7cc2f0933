#pragma once

#include <span>

#include "core/gemm/fusion/Surroundings.h"
#include "core/ir/Rewriter.h"

/// The steps of the pass `fuse_flex_gemm`. The last makes a flex_gemm of a GEMM and its region. The
/// others come first, and rearrange a transformer's layers so that more of them fits into regions.
namespace fxlens {

/// What a rule made of a product. If it is declined, whatever the rule changed must be dropped.
struct FusionOutcome {
    bool fired = false;
    std::string reason;        ///< Whole sentences.
    std::vector<NodeId> made;  ///< The GEMMs, or the flex_gemm, that now stand for the product.
    /// What it saves. A rule that prepares another may cost something, which that one wins back.
    Traffic saved;
    NodeId joined = NodeId::None;  ///< Another product that is now a part of this one.
    /// Other GEMMs that must be fused too if the step is to pay, with what it costs them until
    /// then.
    std::map<NodeId, Traffic> dependents;
    std::string end;  ///< Of a region: why it goes no further.
};

struct FusionRule {
    Name name;
    /// Throws InputError if no kernel fits the product.
    FusionOutcome (*rewrite)(Rewriter& rewriter, NodeId product);

    /// `product` is any node for which `isProduct` holds.
    FusionOutcome apply(Rewriter& rewriter, NodeId product) const;
};

/// Each is tried at every product, first to last, before the next.
std::span<const FusionRule> fusionRules();

/// Two products of one input that meet pointwise, as gate and up do, become the halves of one.
FusionOutcome joinProducts(Rewriter& rewriter, NodeId product);
/// A product that is only sliced along N or in each head, as a joint Q, K and V is, becomes one for
/// each slice.
FusionOutcome splitProduct(Rewriter& rewriter, NodeId product);
/// The scale of an RMSNorm or a LayerNorm behind the product moves behind the GEMMs that read it.
FusionOutcome deferRowScale(Rewriter& rewriter, NodeId product);

}  // namespace fxlens
