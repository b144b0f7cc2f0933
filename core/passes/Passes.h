#pragma once

#include "core/passes/Pass.h"

namespace fxlens {

/// Every built-in pass.
const std::vector<Pass>& allPasses();

/// From "a,b". Throws std::invalid_argument, listing the names that exist.
Pipeline parsePipeline(std::string_view names);

/// Each pass with what it does, for `--help`.
std::string passesHelp();

/// The passes that remove views, permutes and transposes which undo each other.
Pipeline cleanupPipeline();

/// The pass `repeat`; see Pass::repeats.
const Pass& repeatPass();

Pass pointlessView();
Pass pointlessViewPair();
Pass pointlessPermutePair();
Pass removeRedundantTransposes();
Pass fuseFlexGemm();
Pass eliminateDeadCode();
Pass stableTopologicalSort();

}  // namespace fxlens
