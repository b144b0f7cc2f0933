#pragma once

#include "core/rewrite/driver/Pass.h"

/// The rules and sweeps that Passes.cpp makes the built-in passes of.
namespace fxlens {

using Sweeps = std::vector<Sweep>;

/// Every option of a built-in pass. Passes.cpp describes them.
struct PassSettings {
    bool constantFolding = true;
    bool patternMatcher = true;
    bool shapePadding = true;
    bool fallbackRandom = false;
    bool foldReductions = false;
    bool anyFloatCasts = false;
    bool emulatePrecisionCasts = false;
    bool allowTf32 = false;
};

Sweeps jointGraphPasses(const PassSettings& settings);
Sweeps constantFoldUniformValue(const PassSettings& settings);
Sweeps removeNoopOps();
Sweeps removeRedundantViews();
Sweeps replaceRandom();
Sweeps removeRedundantTransposes();
Sweeps replaceSdpaWithCustomSdpa(bool assumeCausal);
Sweeps fuseFlexGemm();
Sweeps eliminateDeadCode();
Sweeps stableTopologicalSort();

/// Takes as zeros and ones the `aten.full` nodes that `counts` accepts; all, if it is null.
Sweep removeNoOps(const std::function<bool(NodeId)>& counts = {});
Sweep emptyMetaResults();

Rule pointlessConvert(const PassSettings& settings);
Rule pointlessView();
Rule pointlessViewPair();
Rule pointlessPermutePair();
Rule bmmToMm();
Rule fixIotaDevice();
Rule scatterUponConstTensor();
std::vector<Rule> padMm();
std::vector<Rule> fuseAttention(const PassSettings& settings);
std::vector<Rule> randpermRules();
std::vector<Rule> scaledSoftmaxRules();

}  // namespace fxlens
