#include <fmt/format.h>

#include "core/ops/meta/DTypes.h"
#include "core/rewrite/passes/BuiltIn.h"
#include "core/rewrite/passes/OpBuilder.h"

namespace fxlens {
namespace {

using namespace pattern;

bool isOrdinaryFloat(DType dtype) {
    return dtype == DType::Float16 || dtype == DType::BFloat16 || dtype == DType::Float32 ||
           dtype == DType::Float64;
}

/// Whether every value of `from` is one of `to`, which is an ordinary float.
bool isLossless(DType from, DType to) {
    return from == to || infoOf(from).bytes < infoOf(to).bytes;
}

Outcome mergeCasts(const PassSettings& settings, const Match& match, Rewriter& rewriter) {
    const auto between = meta::dtypeIn(match["between"]);
    const auto last = meta::dtypeIn(match["last"]);
    if (!between || !last || !isOrdinaryFloat(*between) || !isOrdinaryFloat(*last))
        return declined("The casts are not both to float16, bfloat16, float32 or float64.");
    const DType first = tensorAt(rewriter.graph(), match["x"]).dtype;
    if (!settings.anyFloatCasts && !isOrdinaryFloat(first))
        return declined(fmt::format("The chain starts from {}.", nameOf(first)));
    if (!settings.anyFloatCasts && infoOf(*between).bytes < infoOf(*last).bytes)
        return declined(fmt::format("{} is narrower than {}, so the first cast stays.",
                                    nameOf(*between), nameOf(*last)));
    const bool lossless = isLossless(first, *between);
    if (settings.emulatePrecisionCasts && !lossless)
        return declined(
            fmt::format("The cast from {} to {} rounds, and emulate_precision_casts is on.",
                        nameOf(first), nameOf(*between)));
    OpBuilder builder(rewriter, match);
    builder.replace(match, {builder.add(target::kConvert, {match["x"], match["last"]})});
    return fired(
        fmt::format("One cast takes {} to {}, without {} in between.", nameOf(first), nameOf(*last),
                    nameOf(*between)),
        lossless || between == last
            ? Name()
            : Name(fmt::format("The values are no longer rounded to {}.", nameOf(*between))));
}

}  // namespace

Rule pointlessConvert(const PassSettings& settings) {
    const Pattern inner = call(target::kConvert, {capture("x"), capture("between")});
    return builtInRule("pointless_convert", call(target::kConvert, {inner, capture("last")}),
                       std::bind_front(mergeCasts, settings));
}

}  // namespace fxlens
