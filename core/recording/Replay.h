#pragma once

#include "core/io/GraphFile.h"
#include "core/ir/History.h"

namespace fxlens {

/// Throws InputError unless the file is a recording or a workspace.
void requireRecording(const GraphFile& file);

/// A graph's own copy of its history, at the start. `fxlens steps` lists the `line()` of each graph
/// in turn. A graph from any other kind of file has no steps.
History historyOf(GraphEntry& entry);

}  // namespace fxlens
