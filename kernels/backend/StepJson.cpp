#include "kernels/backend/StepJson.h"

#include <stdexcept>
#include <utility>

namespace fxlens {
namespace {

/// Only what the rules of fusion write: nodes, numbers, strings, dtypes and lists.
Json argumentJson(const Graph& graph, const Argument& argument) {
    using enum Argument::Kind;
    if (argument.node() != NodeId::None) return {{"node", graph[argument.node()].name}};
    if (const auto whole = argument.asInteger()) return *whole;
    if (argument.kind() == Bool) return argument.asNumber() == 1.0;
    if (const auto number = argument.asNumber()) return *number;
    if (argument.kind() == String) return argument.name().text();
    if (const auto dtype = dtypeNamed(argument.name().text()))
        return {{"dtype", infoOf(*dtype).name}};
    if (argument.isNone()) return nullptr;
    if (!argument.isSequence())
        throw std::logic_error("a fusion wrote an argument of another kind");
    Json items = Json::array();
    for (const Argument& item : argument.items()) items.push_back(argumentJson(graph, item));
    return items;
}

Json callJson(const Graph& graph, NodeId id) {
    const Call& call = graph[id].call;
    Json keywords = Json::object();
    for (const Argument& keyword : call.kwargs)
        keywords[keyword.name().text()] = argumentJson(graph, keyword.items()[0]);
    return {{"name", graph[id].name},
            {"target", call.shortTarget()},
            {"args", argumentJson(graph, Argument::list(call.args))},
            {"kwargs", std::move(keywords)}};
}

}  // namespace

Json stepJson(Graph& graph, const Step& step) {
    const Graph before = graph;
    replay(graph, step.edits);
    Json added = Json::array(), changed = Json::array(), removed = Json::array();
    std::vector<NodeId> waiting;
    for (const NodeId id : graph.nodes()) {
        if (!before.contains(id)) {
            waiting.push_back(id);
            continue;
        }
        for (const NodeId fresh : std::exchange(waiting, {})) {
            added.push_back(callJson(graph, fresh));
            added.back()["before"] = graph[id].name;
        }
        if (before[id].call.target != graph[id].call.target) {
            changed.push_back(callJson(graph, id));
        } else if (before.inputs(id) != graph.inputs(id)) {
            Json inputs = Json::array();
            graph[id].call.forEachNode([&](NodeId input) { inputs.push_back(graph[input].name); });
            changed.push_back({{"name", graph[id].name}, {"inputs", std::move(inputs)}});
        }
    }
    for (NodeId id = before.last(); id != NodeId::None; id = before.previous(id))
        if (!graph.contains(id)) removed.push_back(before[id].name);
    return {{"rule", step.cause.rule.text()}, {"anchor", before[step.cause.anchor].name},
            {"reason", step.cause.reason},    {"added", std::move(added)},
            {"changed", std::move(changed)},  {"removed", std::move(removed)}};
}

}  // namespace fxlens
