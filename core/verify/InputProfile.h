#pragma once

#include "core/verify/Sizing.h"

namespace fxlens::eval {

/// What the operators that read an input say about its values.
struct InputRole {
    double scale = 1;          ///< A weight's, from its fan-in.
    std::int64_t indexed = 0;  ///< For indices, the size of the dimension that they run over.
    std::int64_t grouped = 0;  ///< For the offsets of groups, the size that they divide.
    bool isMask = false;       ///< It holds 0 and 1, whatever its dtype.
};

/// What a region does with its inputs, as far as that decides which values are worth trying.
struct InputProfile {
    std::vector<InputRole> roles;  ///< By the id of the input.
    /// The numbers that values are compared with or clamped to, such as a padding token.
    std::vector<double> thresholds;
    bool reduces = false;
    bool hasSoftmax = false;
    /// It only views and copies, so any inputs whose elements differ are as good as any other.
    bool onlyMoves = true;
};

InputProfile profileOf(const SizedRegion& region);

}  // namespace fxlens::eval
