#pragma once

#include "core/ir/Step.h"
#include "core/layout/Drawing.h"

namespace fxlens::report {

/// A `<figure>` of the class `side`, with the nodes of `change` marked. Its SVG takes all its looks
/// from the report's style sheet, and so is far smaller than what the canvas exports.
std::string figureOf(const Drawing& drawing, std::string_view side, std::string_view caption,
                     const Change& change = {});

}  // namespace fxlens::report
