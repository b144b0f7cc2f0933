#include "core/base/Strings.h"
#include "core/gemm/fusion/FusionRules.h"
#include "core/gemm/fusion/Lowering.h"
#include "core/rewrite/passes/BuiltIn.h"

namespace fxlens {
namespace {

Rule ruleFor(const FusionRule& fusion, Op op) {
    std::vector<Name> targets = productTargets();
    std::erase_if(targets,
                  [&](Name name) { return contains(name.text(), ".") == (op == Op::CallMethod); });
    return {op == Op::CallMethod ? Name(fusion.name.text() + "_method") : fusion.name,
            pattern::make({.kind = PatternExpr::Kind::VarArgs, .op = op, .targets = targets}),
            [&fusion](const Match& match, Rewriter& rewriter) {
                FusionOutcome outcome = fusion.apply(rewriter, match.anchor);
                return Outcome{outcome.fired, std::move(outcome.reason)};
            }};
}

}  // namespace

Sweeps fuseFlexGemm() {
    Sweeps sweeps;
    for (const FusionRule& fusion : fusionRules())
        sweeps.push_back({Sweep::Order::Forward,
                          {ruleFor(fusion, Op::CallFunction), ruleFor(fusion, Op::CallMethod)}});
    return sweeps;
}

}  // namespace fxlens
