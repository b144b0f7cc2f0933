#pragma once

#include "core/document/stepping/Stepper.h"

namespace fxlens {

struct DiffLine {
    bool added;  ///< Else removed. A changed node has one of each.
    NodeId node;
    std::string code;
};

/// A step as lines of code: the pending one, or the one that led to the current state. A large step
/// is cut off after `limit` nodes.
std::vector<DiffLine> diffOf(const Stepper& stepper, const Step& step, std::size_t limit = 40);

}  // namespace fxlens
