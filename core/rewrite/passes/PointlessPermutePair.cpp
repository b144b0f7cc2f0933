#include <fmt/format.h>

#include "core/ir/Targets.h"
#include "core/ir/print/ReadablePrinter.h"
#include "core/ops/Sizes.h"
#include "core/rewrite/passes/BuiltIn.h"

namespace fxlens {
namespace {

using namespace pattern;
using Order = std::vector<std::int64_t>;

/// Like PyTorch, this does not see through a negative dimension in the first permutation.
bool undoes(const Order& first, const Order& second) {
    if (first.size() != second.size()) return false;
    for (std::size_t i = 0; i < second.size(); ++i) {
        const auto source = wrapDimension(second[i], first.size());
        if (!source || first[*source] != static_cast<std::int64_t>(i)) return false;
    }
    return true;
}

Outcome removeIfInverse(const Match& match, Rewriter& rewriter) {
    const auto first = match["first"].asIntegers();
    const auto second = match["second"].asIntegers();
    const bool inverse = first && second && undoes(*first, *second);
    std::string reason = fmt::format("{} {} {}.", printArgument(rewriter.graph(), match["second"]),
                                     inverse ? "undoes" : "is not the inverse of",
                                     printArgument(rewriter.graph(), match["first"]));
    if (!inverse || match["x"].node() == NodeId::None) return declined(std::move(reason));
    replaceMatch(rewriter, match, match["x"].node());
    return fired(std::move(reason));
}

}  // namespace

Rule pointlessPermutePair() {
    const Pattern inner = call(target::kPermute, {capture("x"), capture("first")});
    return {"pointless_permute_pair", call(target::kPermute, {inner, capture("second")}),
            removeIfInverse};
}

}  // namespace fxlens
