#pragma once

#include "core/ir/History.h"

namespace fxlens {

/// Equal for two graphs with the same calls in the same order, whatever their nodes' names and ids.
std::uint64_t fingerprintOf(const Graph& graph);

/// The rules that have changed the graph since an earlier state, as "a and b". Empty if none has.
std::string rulesFiredSince(const History& history, StepId state);

}  // namespace fxlens
