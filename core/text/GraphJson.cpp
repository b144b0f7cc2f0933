#include "core/text/GraphJson.h"

#include "core/base/Json.h"

namespace fxlens {
namespace {

Json sizeJson(const Sym& size) {
    const auto constant = size.constant();
    return constant ? Json(*constant) : Json(size.text());
}

Json sizesJson(const Sizes& sizes) {
    Json list = Json::array();
    for (const Sym& size : sizes) list.push_back(sizeJson(size));
    return list;
}

Json valueJson(const Value& value) {
    if (const TensorMeta* tensor = value.tensor())
        return {{"dtype", infoOf(tensor->dtype).name},
                {"shape", sizesJson(tensor->shape)},
                {"stride", tensor->stride ? sizesJson(*tensor->stride) : Json()},
                {"offset", tensor->offset ? sizeJson(*tensor->offset) : Json()},
                {"device", tensor->device.empty() ? Json() : Json(tensor->device.text())},
                {"storage", tensor->storage ? Json(*tensor->storage) : Json()}};
    if (const Sym* scalar = value.scalar()) return {{"sym", scalar->text()}};
    const Value::List* items = value.list();
    if (!items) return nullptr;
    Json list = Json::array();
    for (const Value& item : *items) list.push_back(valueJson(item));
    return list;
}

Json subgraphJson(const Graph& graph, SubgraphId subgraph) {
    Json nodes = Json::array();
    for (const NodeId id : graph.nodes(subgraph)) {
        const Node& node = graph[id];
        Json inputs = Json::array();
        for (const NodeId input : graph.inputs(id)) inputs.push_back(graph[input].name);
        nodes.push_back({{"name", node.name},
                         {"op", nameOf(node.call.op)},
                         {"target", node.call.shortTarget()},
                         {"inputs", std::move(inputs)},
                         {"flops", nullptr},
                         {"value", valueJson(node.stated)}});
    }
    Json subgraphs = Json::object();
    for (const SubgraphId child : graph.children(subgraph))
        subgraphs[graph.name(child)] = subgraphJson(graph, child);
    return {{"nodes", std::move(nodes)}, {"subgraphs", std::move(subgraphs)}};
}

}  // namespace

std::string printJson(const Graph& graph) {
    return jsonLine(subgraphJson(graph, SubgraphId::Root));
}

}  // namespace fxlens
