#pragma once

#include "core/layout/Band.h"
#include "core/layout/Drawing.h"

namespace fxlens {

/// How a diagram is cut into bands, which are stacked from top to bottom.
struct BandPlan {
    struct Place {
        std::size_t band = 0, index = 0;
    };

    std::vector<Band> bands;
    std::vector<Place> boxes;  ///< The item of each box.
    /// The links of each wire: one, or two for a wire that goes on in the next band.
    std::vector<std::vector<Place>> wires;
};

/// dot's time grows with the rows that edges pass, not with the nodes. So this cuts the diagram in
/// program order where fewest wires cross, and replaces the wires that are still long by stubs.
BandPlan planBands(Drawing& diagram);

}  // namespace fxlens
