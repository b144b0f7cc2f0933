#pragma once

#include "core/base/Progress.h"
#include "core/layout/BoxText.h"
#include "core/layout/LevelPlacer.h"
#include "core/layout/Wiring.h"

namespace fxlens {

/// Places the boxes and routes the wires: each frame by itself, from the inside out. A wire passes
/// the edge of a frame through a port. Throws Cancelled.
void arrange(Diagram& diagram, const Wiring& wiring, const Ruler& ruler, LevelPlacer& placer,
             const Progress& progress);

}  // namespace fxlens
