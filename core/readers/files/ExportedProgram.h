#pragma once

#include "core/base/Progress.h"
#include "core/ir/Graph.h"

namespace fxlens {

/// Whether a file that starts so is the JSON that `torch.export.save` puts into a .pt2.
bool isExportedProgram(std::string_view head);

/// The graph that `torch.export.load` would make of it. Throws InputError and Cancelled.
Graph readExportedProgram(std::string_view text, const Progress& progress = {});

}  // namespace fxlens
