#include "core/ir/Lint.h"

#include <fmt/format.h>

namespace fxlens {

std::vector<Problem> lint(const Graph& graph) {
    std::vector<Problem> problems;
    for (const SubgraphId subgraph : graph.subgraphs())
        for (const NodeId user : graph.nodes(subgraph))
            for (const NodeId input : graph.inputs(user))
                if (!graph.precedes(input, user))
                    problems.push_back({user, fmt::format("'{}' uses '{}' before it is defined",
                                                          graph[user].name, graph[input].name)});
    return problems;
}

}  // namespace fxlens
