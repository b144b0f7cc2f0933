#pragma once

#include "core/base/Diagnostic.h"
#include "core/ir/Graph.h"

namespace fxlens {

struct FusionRefused : InputError {
    FusionRefused(const Graph& graph, NodeId id, std::string_view clause)
        : InputError(graph[id].origin.line, "cannot fuse '" + graph[id].name + "' (" +
                                                std::string(graph[id].call.shortTarget()) +
                                                "): " + std::string(clause)),
          node(id),
          why(clause) {}

    NodeId node;
    std::string why;
};

[[noreturn]] inline void refuseToFuse(const Graph& graph, NodeId id, std::string_view why) {
    throw FusionRefused(graph, id, why);
}

}  // namespace fxlens
