#include "core/rewrite/explain/MatchReport.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/base/Json.h"
#include "core/base/Strings.h"
#include "core/ir/print/Annotation.h"
#include "core/ir/print/ReadablePrinter.h"
#include "core/syntax/Literals.h"

namespace fxlens {
namespace {

Json valueJson(const Graph& graph, const Argument& value) {
    using Kind = Argument::Kind;
    switch (value.kind()) {
        case Kind::None: return nullptr;
        case Kind::Bool: return value.asNumber() != 0.0;
        case Kind::Int: return *value.asInteger();
        case Kind::Float:
            return std::isfinite(*value.asNumber()) ? Json(*value.asNumber())
                                                    : Json(pythonRepr(*value.asNumber()));
        case Kind::String: return value.name().text();
        case Kind::List:
        case Kind::Tuple: {
            Json items = Json::array();
            for (const Argument& item : value.items()) items.push_back(valueJson(graph, item));
            return items;
        }
        default: break;
    }
    if (value.kind() != Kind::Construct || value.name().text() != "device")
        return printArgument(graph, value);
    return joined(value.items(), ":", [&](const Argument& field) {
        const Argument& part = field.items().empty() ? field : field.items()[0];
        return part.kind() == Kind::String ? part.name().text() : printArgument(graph, part);
    });
}

Json matchJson(const Graph& graph, const Found& found) {
    std::vector<std::string> nodes;
    nodes.reserve(found.match.nodes.size());
    for (const NodeId id : found.match.nodes) nodes.push_back(graph[id].name);
    Json kwargs = Json::object();
    for (const auto& [name, value] : found.match.kwargs)
        kwargs[name.text()] = valueJson(graph, value);
    return {{"pattern", found.rule->name.text()},
            {"anchor", graph[found.match.anchor].name},
            {"nodes", nodes},
            {"args", valueJson(graph, Argument::list(found.match.args))},
            {"kwargs", kwargs}};
}

Json missesJson(const Graph& graph, const std::vector<NearMiss>& misses) {
    Json list = Json::array();
    for (const NearMiss& near : misses) {
        list.push_back({{"pattern", near.rule->name.text()},
                        {"anchor", graph[near.anchor].name},
                        {"reason", nameOf(near.miss.reason)},
                        {"node", graph[near.miss.node].name},
                        {"message", near.miss.message}});
        if (near.total > 0) list.back()["fit"] = {near.fitted, near.total};
        if (!near.hint.empty()) list.back()["hint"] = near.hint;
    }
    return list;
}

}  // namespace

std::string MatchReport::json(const Graph& graph) const {
    Json report{{"matches", Json::array()}};
    for (const Found& found : matches) report["matches"].push_back(matchJson(graph, found));
    if (failures) report["failures"] = missesJson(graph, *failures);
    if (misses) report["misses"] = missesJson(graph, *misses);
    return jsonLine(report) + "\n";
}

std::string MatchReport::text(const Graph& graph) const {
    std::string out = matches.empty() ? "No pattern matches.\n" : "";
    for (const auto& [rule, match] : matches) {
        out += fmt::format("{} matches at {} ({})\n", rule->name.text(), graph[match.anchor].name,
                           counted(match.nodes.size(), "node"));
        for (const auto& [name, value] : capturesOf(match))
            out += fmt::format("    {} = {}\n", name, captureText(graph, value));
    }
    for (const auto* list : {&failures, &misses}) {
        if (!*list) continue;
        for (const NearMiss& near : **list) {
            out +=
                fmt::format("{} misses at {} ({})\n    {}\n", near.rule->name.text(),
                            graph[near.anchor].name, nameOf(near.miss.reason), near.miss.message);
            if (!near.hint.empty()) out += "    " + near.hint + "\n";
        }
    }
    return out;
}

std::vector<NearMiss> failuresAt(History& history, NodeId node,
                                 const std::vector<GuardedRule>& guardedRules) {
    const std::vector<NearMiss> close = missesAt(history, node, guardedRules, guardedRules.size());
    std::vector<NearMiss> failures;
    for (const GuardedRule& guarded : guardedRules) {
        if (const auto known = std::ranges::find(close, &guarded.rule, &NearMiss::rule);
            known != close.end()) {
            failures.push_back(*known);
        } else if (auto result = guarded.check(history.graph(), node);
                   std::holds_alternative<Miss>(result)) {
            failures.push_back({&guarded.rule, node, std::get<Miss>(std::move(result))});
        }
    }
    return failures;
}

std::vector<std::pair<std::string, Argument>> capturesOf(const Match& match) {
    std::vector<std::pair<std::string, Argument>> captures;
    captures.reserve(match.args.size() + match.kwargs.size());
    for (const Argument& value : match.args)
        captures.emplace_back(std::to_string(captures.size()), value);
    for (const auto& [name, value] : match.kwargs) captures.emplace_back(name.text(), value);
    return captures;
}

std::string captureText(const Graph& graph, const Argument& value) {
    const std::string text = abbreviated(printArgument(graph, value), 120);
    const bool isTensor = value.node() != NodeId::None && graph[value.node()].stated.tensor();
    return isTensor ? text + ": " + summaryOf(graph[value.node()].stated) : text;
}

}  // namespace fxlens
