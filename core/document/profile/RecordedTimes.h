#pragma once

#include "core/document/profile/ModelGemms.h"
#include "core/recording/RunFindings.h"

namespace fxlens {

/// Gives each timed kernel to at most one region. Before the run's `lastState`, only a region all
/// of whose nodes reached a kernel gets a time.
void addRecordedTimes(ModelGemms& model, const RunFindings& run, bool lastState);

}  // namespace fxlens
