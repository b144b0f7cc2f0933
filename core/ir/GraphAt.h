#pragma once

#include "core/ir/History.h"

namespace fxlens {

/// A copy of the graph as it is in `state`. The history stays where it is.
inline Graph graphAt(const History& history, StepId state) {
    Graph graph = history.graph();
    replay(graph, history.route(history.current(), state));
    return graph;
}

}  // namespace fxlens
