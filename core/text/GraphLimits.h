#pragma once

#include <fmt/core.h>

#include "core/base/Diagnostic.h"

namespace fxlens {

constexpr std::size_t kMaxNodes = 2'000'000;
constexpr std::size_t kMaxSubgraphDepth = 64;

inline void requireFewNodes(std::size_t count, int line) {
    if (count > kMaxNodes)
        throw InputError(line, fmt::format("the graph is over the limit of {} nodes", kMaxNodes));
}

inline void requireShallow(std::size_t depth, int line) {
    if (depth > kMaxSubgraphDepth)
        throw InputError(line,
                         fmt::format("subgraphs nest deeper than {} levels", kMaxSubgraphDepth));
}

inline InputError cutOff(int line, int firstLine) {
    return {line,
            fmt::format("the graph that starts at line {} ends without a return; is it cut off?",
                        firstLine)};
}

}  // namespace fxlens
