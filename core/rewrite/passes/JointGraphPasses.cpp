#include <algorithm>

#include "core/rewrite/passes/BuiltIn.h"

namespace fxlens {
namespace {

template <class Item>
void append(std::vector<Item>& all, std::vector<Item> more) {
    std::ranges::move(more, std::back_inserter(all));
}

/// One sweep, as in PyTorch, so that at each node the earliest rule wins.
Sweep mainPatterns(const PassSettings& settings) {
    Sweep sweep{.rules = {fixIotaDevice(), pointlessConvert(settings), bmmToMm(),
                          scatterUponConstTensor()}};
    if (settings.shapePadding) append(sweep.rules, padMm());
    append(sweep.rules, fuseAttention(settings));
    append(sweep.rules, randpermRules());
    return sweep;
}

}  // namespace

Sweeps jointGraphPasses(const PassSettings& settings) {
    Sweeps sweeps = removeNoopOps();
    if (settings.constantFolding) append(sweeps, constantFoldUniformValue(settings));
    if (settings.patternMatcher) {
        sweeps.push_back({.rules = {pointlessView(), pointlessViewPair(), pointlessPermutePair()}});
        sweeps.push_back(mainPatterns(settings));
        // After attention, which these would hide.
        sweeps.push_back({.rules = scaledSoftmaxRules()});
    }
    if (!settings.fallbackRandom) append(sweeps, replaceRandom());
    return sweeps;
}

}  // namespace fxlens
