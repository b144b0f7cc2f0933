#include <fmt/format.h>

#include "core/ir/Targets.h"
#include "core/ops/Sizes.h"
#include "core/rewrite/passes/BuiltIn.h"

namespace fxlens {
namespace {

using namespace pattern;

/// Both rules fire when the last view asks for the shape that `x` already has.
Outcome removeIfShapeIsKept(const Match& match, Rewriter& rewriter) {
    const Graph& graph = rewriter.graph();
    const NodeId x = match["x"].node();
    const auto tensor = tensorOf(graph, x);
    const auto size = sizesOf(graph, match["size"]);
    if (!tensor || !size) return declined("The file does not give the sizes to compare.");
    if (!keepsShape(tensor->shape, *size))
        return declined(fmt::format("{} is {}, which is not provably {}.", graph[x].name,
                                    sizesText(tensor->shape), sizesText(*size)));
    replaceMatch(rewriter, match, x);
    return fired(
        fmt::format("{} already has the shape {}.", graph[x].name, sizesText(tensor->shape)));
}

}  // namespace

Rule pointlessView() {
    return {"pointless_view", call(target::kView, {capture("x"), capture("size")}),
            removeIfShapeIsKept};
}

Rule pointlessViewPair() {
    const Pattern inner = call(target::kView, {capture("x"), capture("between")});
    return {"pointless_view_pair", call(target::kView, {inner, capture("size")}),
            removeIfShapeIsKept};
}

}  // namespace fxlens
