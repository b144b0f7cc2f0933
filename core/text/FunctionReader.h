#pragma once

#include "core/base/Progress.h"
#include "core/ir/GraphBuilder.h"

namespace fxlens {

/// A place in a text: what is left of it, and the number of that line.
struct TextPosition {
    std::string_view rest;
    int line = 1;
};

/// Reads the `def forward` at `position` into a subgraph, and moves `position` past its `return`.
/// `onLine` hears of the position now and then. Throws InputError.
void readFunction(TextPosition& position, GraphBuilder& builder, SubgraphId subgraph,
                  const std::function<void(const TextPosition&)>& onLine);

}  // namespace fxlens
