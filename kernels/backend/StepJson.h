#pragma once

#include "core/base/Json.h"
#include "core/ir/Graph.h"
#include "core/ir/Step.h"

namespace fxlens {

/// A step of a fusion, as Python makes it in the real graph. Moves `graph` past the step.
Json stepJson(Graph& graph, const Step& step);

}  // namespace fxlens
