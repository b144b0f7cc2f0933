#pragma once

#include "core/base/Progress.h"
#include "core/ir/GraphBuilder.h"
#include "core/ir/MemoryBudget.h"

namespace fxlens {

/// A place in a text: what is left of it, and the number of that line.
struct TextPosition {
    std::string_view rest;
    int line = 1;
};

/// Reads the `def forward` at `position`, and moves `position` past its `return`. The nodes are for
/// the builder's next `fill`. Throws InputError and Cancelled.
std::vector<Node> readFunction(TextPosition& position, const GraphBuilder& builder,
                               MemoryBudget& memory, const Progress& progress);

}  // namespace fxlens
