#pragma once

#include "core/base/Json.h"
#include "core/document/OpenGraph.h"

namespace fxlens {

/// The names under which the profiler keeps measurements in a graph's `toolState`.
constexpr const char* kBaselinesTool = "baselines";
constexpr const char* kModelRunTool = "model_run";

/// An empty object if the tool keeps none.
inline Json keptJson(const OpenGraph& open, const char* tool) {
    const auto kept = open.toolState.find(tool);
    Json json = kept == open.toolState.end() ? Json() : Json::parse(kept->second, nullptr, false);
    return json.is_object() ? json : Json::object();
}

}  // namespace fxlens
