#include "core/verify/Results.h"

namespace fxlens::eval {

void Results::read(const Graph& graph, const Metadata& metadata) {
    *this = {};
    if (graph.last() == NodeId::None || graph[graph.last()].call.op != Op::Output) return;
    output_ = graph.last();
    graph[output_].call.forEachNode([&](NodeId id) {
        results_.emplace_back();
        set(static_cast<std::uint32_t>(results_.size() - 1), id, metadata.value(id));
    });
}

void Results::set(std::uint32_t position, NodeId node, const Value& value) {
    Result& result = results_.at(position);
    if (result.node != node) nodes_.erase({result.node, position});
    nodes_.emplace(node, position);
    if (result.storage) storages_.erase({*result.storage, position});
    result = {node, value.tensor() ? value.tensor()->storage : std::nullopt};
    if (result.storage) storages_.emplace(*result.storage, position);
    changed_.insert(position);
}

void Results::update(NodeId node, const Value& value) {
    for (auto at = nodes_.lower_bound({node, 0}); at != nodes_.end() && at->first == node; ++at)
        set(at->second, node, value);
}

std::optional<std::uint32_t> Results::aliasOf(std::uint32_t position) const {
    const std::optional<std::uint32_t> storage = results_[position].storage;
    if (!storage) return std::nullopt;
    auto other = storages_.lower_bound({*storage, 0});
    if (other->second == position) ++other;
    if (other == storages_.end() || other->first != storage) return std::nullopt;
    return other->second;
}

}  // namespace fxlens::eval
