#pragma once

#include <string>
#include <vector>

namespace fxlens {

/// A few words on what is amiss with a node of the canvas.
struct NodeFlag {
    std::string label;
    std::vector<std::string> beside;  ///< Lines to show next to it.
};

}  // namespace fxlens
