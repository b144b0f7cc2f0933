#pragma once

#include "core/ir/History.h"

namespace fxlens {

/// One graph of a recording or a workspace.
struct RecordedGraph {
    History history;  ///< At the state in which it opens.
    /// How many steps PyTorch took. They are the states from 1 to this number, in a line.
    std::size_t steps = 0;
};

}  // namespace fxlens
