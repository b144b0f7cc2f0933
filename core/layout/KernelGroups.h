#pragma once

#include <string>
#include <vector>

#include "core/ir/Ids.h"

namespace fxlens {

/// The nodes that one call of a kernel computes.
struct KernelGroup {
    std::string name, note;
    std::vector<NodeId> nodes;
};

/// In the order in which the kernels run.
struct KernelGroups {
    std::vector<KernelGroup> kernels;
};

}  // namespace fxlens
