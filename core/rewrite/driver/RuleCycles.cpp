#include "core/rewrite/driver/RuleCycles.h"

#include <algorithm>

#include "core/base/Strings.h"
#include "core/ir/CallKey.h"

namespace fxlens {

std::uint64_t fingerprintOf(const Graph& graph) {
    std::vector<std::uint64_t> places(graph.idLimit());
    std::uint64_t hash = 1;
    const auto placeOf = [&](NodeId id) { return places[indexOf(id)]; };
    const auto mix = [&](std::uint64_t word) {
        hash = (hash ^ word) * 0x9E3779B97F4A7C15U;
        hash ^= hash >> 29U;
    };
    for (const SubgraphId subgraph : graph.subgraphs()) {
        std::uint64_t place = 0;
        for (const NodeId id : graph.nodes(subgraph)) {
            places[indexOf(id)] = ++place;
            addKey(graph[id].call, placeOf, mix);
        }
    }
    return hash;
}

std::string rulesFiredSince(const History& history, StepId state) {
    std::vector<std::string> rules;
    for (StepId at = history.current(); at != state && at != StepId::Start;
         at = history.parent(at)) {
        const Step& step = history.step(at);
        if (step.edits.empty()) continue;
        std::erase(rules, step.cause.rule.text());
        rules.insert(rules.begin(), step.cause.rule.text());
    }
    if (rules.size() < 2) return joined(rules, "");
    const std::string last = rules.back();
    rules.pop_back();
    return joined(rules, ", ") + " and " + last;
}

}  // namespace fxlens
