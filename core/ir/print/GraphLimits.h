#pragma once

#include <fmt/format.h>

#include "core/base/Diagnostic.h"

namespace fxlens {

constexpr std::size_t kMaxSubgraphDepth = 64;
constexpr std::size_t kMaxRank = 256;

inline void requireShallow(std::size_t depth, int line) {
    if (depth > kMaxSubgraphDepth)
        throw InputError(line,
                         fmt::format("subgraphs nest deeper than {} levels", kMaxSubgraphDepth));
}

inline void requireLowRank(std::size_t rank, int line) {
    if (rank > kMaxRank)
        throw InputError(line, fmt::format("a tensor has over {} dimensions, the limit", kMaxRank));
}

inline InputError cutOff(int line, int firstLine) {
    return {line,
            fmt::format("the graph that starts at line {} ends without a return; is it cut off?",
                        firstLine)};
}

}  // namespace fxlens
