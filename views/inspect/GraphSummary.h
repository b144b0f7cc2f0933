#pragma once

#include "core/document/Document.h"
#include "views/common/Theme.h"

namespace fxlens {

/// What the shown subgraph is made of, for a NodePage. It is also the key to the canvas's colours.
QString graphSummaryHtml(const Document& document, const Theme& theme);

}  // namespace fxlens
