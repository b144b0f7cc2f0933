#include "core/recording/RecordWriter.h"

#include <cmath>
#include <ranges>
#include <span>

#include "core/base/Json.h"
#include "core/base/Overloaded.h"
#include "core/recording/Recording.h"

namespace fxlens::records {
namespace {

using Kind = Argument::Kind;

constexpr std::size_t kNodesInRecord = 2000;

std::string lineOf(const Json& record) { return jsonLine(record) + '\n'; }

Json objectWith(const char* key, Json value) {
    Json object;
    object[key] = std::move(value);
    return object;
}

template <class... Items>
Json listWith(Items&&... items) {
    Json list = Json::array();
    (list.emplace_back(std::forward<Items>(items)), ...);
    return list;
}

template <class Items, class Encode>
Json listOf(const Items& items, const Encode& encode) {
    Json list = Json::array();
    for (const auto& item : items) list.push_back(encode(item));
    return list;
}

void setIfAny(Json& object, const char* key, const std::string& text) {
    if (!text.empty()) object[key] = text;
}

Json idJson(NodeId id) { return id == NodeId::None ? Json() : Json(indexOf(id)); }

Json argumentJson(const Argument& argument);

/// The positional ones among `items`, or the keywords with their names.
Json argumentsJson(const std::vector<Argument>& items, bool keywords = false) {
    Json list = Json::array();
    for (const Argument& item : items) {
        if ((item.kind() == Kind::Keyword) != keywords) continue;
        if (keywords) list.push_back(item.name().text());
        list.push_back(argumentJson(keywords ? item.items().front() : item));
    }
    return list;
}

Json argumentJson(const Argument& argument) {
    const double number = argument.asNumber().value_or(0);
    switch (argument.kind()) {
        case Kind::Bool: return number != 0;
        case Kind::Int: return argument.asInteger().value_or(0);
        case Kind::Float:
            if (std::isfinite(number)) return number;
            return objectWith("float", std::isnan(number) ? "nan" : number > 0 ? "inf" : "-inf");
        case Kind::String: return argument.name().text();
        case Kind::Node: return objectWith("n", indexOf(argument.node()));
        case Kind::Verbatim: return objectWith("py", argument.name().text());
        case Kind::List: return argumentsJson(argument.items());
        case Kind::Tuple: return objectWith("tuple", argumentsJson(argument.items()));
        case Kind::Dict: return objectWith("dict", argumentsJson(argument.items()));
        case Kind::Construct: {
            Json object = objectWith("new", argument.name().text());
            object["args"] = argumentsJson(argument.items());
            object["kwargs"] = argumentsJson(argument.items(), true);
            return object;
        }
        default: return {};
    }
}

Json sizeJson(const Sym& size) {
    const auto constant = size.constant();
    return constant ? Json(*constant) : Json(size.text());
}

Json valueJson(const Value& value) {
    Json json;
    if (const TensorMeta* tensor = value.tensor()) {
        Json meta = objectWith("dtype", infoOf(tensor->dtype).name);
        meta["shape"] = listOf(tensor->shape, sizeJson);
        if (tensor->stride) meta["stride"] = listOf(*tensor->stride, sizeJson);
        if (tensor->offset) meta["offset"] = sizeJson(*tensor->offset);
        setIfAny(meta, "device", tensor->device.text());
        json["tensor"] = std::move(meta);
        if (tensor->storage) json["storage"] = *tensor->storage;
    } else if (const Sym* scalar = value.scalar()) {
        json["sym"] = scalar->text();
    } else if (const Value::List* items = value.list()) {
        json["items"] = listOf(*items, valueJson);
    }
    setIfAny(json, "annotation", std::string(value.annotation()));
    return json;
}

Json originJson(const Origin& origin) {
    Json json;
    setIfAny(json, "comment", origin.comment.text());
    setIfAny(json, "modules", origin.modules.text());
    setIfAny(json, "tags", origin.tags.text());
    setIfAny(json, "stack", origin.stack.text());
    setIfAny(json, "input", origin.input.text());
    if (origin.phase != Phase::Unknown)
        json["phase"] = origin.phase == Phase::Forward ? "forward" : "backward";
    if (origin.line > 0) json["line"] = origin.line;
    return json;
}

template <class... After>
Json withCall(Json list, const Call& call, After&&... after) {
    list.push_back(nameOf(call.op));
    list.push_back(call.target.text());
    list.push_back(argumentsJson(call.args));
    list.push_back(argumentsJson(call.kwargs, true));
    (list.push_back(std::forward<After>(after)), ...);
    return list;
}

Json nodeJson(NodeId id, const Node& node) {
    return withCall(listWith(indexOf(id), node.name), node.call, valueJson(node.stated),
                    originJson(node.origin));
}

Json editJson(const Edit& edit) {
    using namespace edit;
    return std::visit(
        Overloaded{
            [](const InsertNode& e) {
                return listWith("insert", indexOf(e.subgraph), idJson(e.before),
                                nodeJson(e.id, e.node));
            },
            [](const EraseNode& e) { return listWith("erase", indexOf(e.id)); },
            [](const MoveNode& e) { return listWith("move", indexOf(e.id), idJson(e.before)); },
            [](const SetInput& e) {
                return listWith("input", indexOf(e.id), e.mention, indexOf(e.input));
            },
            [](const SetCall& e) { return withCall(listWith("call", indexOf(e.id)), e.call); },
            [](const SetStated& e) { return listWith("value", indexOf(e.id), valueJson(e.value)); },
            [](const SetName& e) { return listWith("rename", indexOf(e.id), e.name); },
            [](const SetOrigin& e) {
                return listWith("origin", indexOf(e.id), originJson(e.origin));
            },
            [](const InsertSubgraph& e) {
                return listWith("insert_subgraph", indexOf(e.id), indexOf(e.parent), e.name);
            },
            [](const EraseSubgraph& e) { return listWith("erase_subgraph", indexOf(e.id)); },
            [](const BindSymbol& e) {
                return listWith("bind", e.symbol, e.value ? Json(*e.value) : Json());
            }},
        edit);
}

Json nodesJson(const Graph& graph, std::span<const NodeId> nodes) {
    return listOf(nodes, [&](NodeId id) { return nodeJson(id, graph[id]); });
}

std::string graphRecordWith(const Graph& graph, const std::string& name, const Bindings& hints,
                            const std::function<Json(SubgraphId)>& nodesOf) {
    Json record = objectWith("type", "graph");
    record["id"] = 0;
    record["name"] = name;
    for (const auto& [symbol, size] : graph.bindings()) record["bindings"][symbol] = size;
    for (const auto& [symbol, size] : hints) record["hints"][symbol] = size;
    Json bodies = Json::array();
    const std::vector<SubgraphId> subgraphs = graph.subgraphs();
    for (const SubgraphId subgraph : std::views::reverse(subgraphs)) {
        Json body = objectWith("id", indexOf(subgraph));
        if (subgraph != SubgraphId::Root) body["parent"] = indexOf(graph.parent(subgraph));
        body["name"] = graph.name(subgraph);
        body["nodes"] = nodesOf(subgraph);
        bodies.push_back(std::move(body));
    }
    record["subgraphs"] = std::move(bodies);
    return lineOf(record);
}

}  // namespace

std::string headerRecord(std::string_view kind) {
    Json header = objectWith("type", "fxlens");
    header["version"] = kFormatVersion;
    header["kind"] = kind;
    return lineOf(header);
}

std::string graphRecord(const Graph& graph, const std::string& name, const Bindings& hints) {
    return graphRecordWith(graph, name, hints, [&](SubgraphId subgraph) {
        return nodesJson(graph, graph.nodes(subgraph));
    });
}

std::string graphRecords(const Graph& graph, const std::string& name) {
    if (graph.idLimit() <= kNodesInRecord) return graphRecord(graph, name);
    std::string text;
    const std::string last = graphRecordWith(graph, name, {}, [&](SubgraphId subgraph) {
        const std::vector<NodeId> nodes = graph.nodes(subgraph);
        for (std::size_t at = 0; at < nodes.size(); at += kNodesInRecord) {
            Json record = objectWith("type", "nodes");
            record["subgraph"] = indexOf(subgraph);
            record["nodes"] = nodesJson(
                graph, std::span(nodes).subspan(at, std::min(kNodesInRecord, nodes.size() - at)));
            text += lineOf(record);
        }
        return Json::array();
    });
    return text += last;
}

std::string stepRecord(std::size_t graph, StepId parent, const Cause& cause, const Edits& edits) {
    Json record = objectWith("type", "step");
    record["graph"] = graph;
    record["parent"] = indexOf(parent);
    setIfAny(record, "stage", cause.stage.text());
    setIfAny(record, "pass", cause.pass.text());
    setIfAny(record, "rule", cause.rule.text());
    if (cause.anchor != NodeId::None) record["anchor"] = indexOf(cause.anchor);
    if (!cause.matched.empty()) record["matched"] = listOf(cause.matched, indexOf<NodeId>);
    setIfAny(record, "source", cause.source.text());
    setIfAny(record, "reason", cause.reason);
    if (cause.skipped) record["skipped"] = true;
    setIfAny(record, "by_design", cause.byDesign.text());
    record["edits"] = listOf(edits, editJson);
    return lineOf(record);
}

}  // namespace fxlens::records
