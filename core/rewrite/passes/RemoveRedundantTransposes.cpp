#include <fmt/format.h>

#include "core/ir/Targets.h"
#include "core/ops/Sizes.h"
#include "core/rewrite/passes/BuiltIn.h"

namespace fxlens {
namespace {

using namespace pattern;

Outcome cancelPair(const Match& match, Rewriter& rewriter) {
    const Graph& graph = rewriter.graph();
    if (match["x"].node() == NodeId::None) return declined("The operand is not a node.");
    replaceMatch(rewriter, match, match["x"].node());
    return fired(
        fmt::format("{} undoes {}.", graph[match.anchor].name, graph[match.nodes[0]].name));
}

Outcome cancelTransposes(const Match& match, Rewriter& rewriter) {
    const TensorMeta* tensor = rewriter.graph()[match.nodes[0]].stated.tensor();
    const auto sameDimension = [&](Name first, Name second) {
        const auto a = match[first].asInteger();
        const auto b = match[second].asInteger();
        if (!a || !b || !tensor) return a && a == b;
        return wrapDimension(*a, tensor->shape.size()) == wrapDimension(*b, tensor->shape.size());
    };
    if (!sameDimension("a0", "b0") || !sameDimension("a1", "b1"))
        return declined("The transposes do not name the same dimensions in the same order.");
    return cancelPair(match, rewriter);
}

Outcome cancelPermutes(const Match& match, Rewriter& rewriter) {
    const auto order = match["first"].asIntegers();
    if (!order || order != match["second"].asIntegers())
        return declined("The permutations are not equal.");
    // ExecuTorch stops here, and so also cancels [1, 2, 0] twice, which changes the result.
    for (std::size_t i = 0; i < order->size(); ++i) {
        const auto source = wrapDimension((*order)[i], order->size());
        if (!source || wrapDimension((*order)[*source], order->size()) != i)
            return declined("The permutation is not its own inverse.");
    }
    return cancelPair(match, rewriter);
}

}  // namespace

Sweeps removeRedundantTransposes() {
    constexpr int anyUsers = PatternExpr::kAnyUsers;
    const Pattern transpose =
        call(target::kTranspose, {capture("x"), capture("a0"), capture("a1")}, anyUsers);
    const Rule transposes{"transpose_pair",
                          call(target::kTranspose, {transpose, capture("b0"), capture("b1")}),
                          cancelTransposes};
    const Pattern permute = call(target::kPermute, {capture("x"), capture("first")}, anyUsers);
    const Rule permutes{"permute_pair", call(target::kPermute, {permute, capture("second")}),
                        cancelPermutes};
    return {{Sweep::Order::UsersForward, {transposes}},
            {Sweep::Order::UsersForward, {permutes}},
            eliminateDeadCode()[0]};
}

}  // namespace fxlens
