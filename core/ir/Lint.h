#pragma once

#include "core/ir/Graph.h"

namespace fxlens {

struct Problem {
    NodeId node;
    std::string message;
};

/// The faults that make a graph unfit to run: each use of a node before its definition.
std::vector<Problem> lint(const Graph& graph);

}  // namespace fxlens
