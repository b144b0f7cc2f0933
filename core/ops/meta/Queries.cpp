#include "core/ops/meta/Queries.h"

#include <algorithm>

#include "core/ir/Targets.h"
#include "core/ops/Operator.h"
#include "core/ops/meta/Layouts.h"

namespace fxlens {

using namespace meta;

Value shownValue(const Graph& graph, const Metadata& metadata, NodeId id) {
    const Value& stated = graph[id].stated;
    if (stated.isKnown()) return substituted(stated, graph.bindings());
    return metadata.value(id).isKnown() ? metadata.value(id) : stated;
}

std::optional<Sym> bytesOf(const Value& value) {
    try {
        if (const Tensor* tensor = value.tensor())
            return product(tensor->shape) * infoOf(tensor->dtype).bytes;
        if (!value.list()) return std::nullopt;
        Sym sum = 0;
        for (const Value& item : *value.list()) sum = sum + bytesOf(item).value_or(0);
        return sum;
    } catch (const SymOverflow&) {
        return std::nullopt;
    }
}

std::string_view contiguityOf(const TensorMeta& tensor) {
    if (!tensor.stride || tensor.stride->size() != rank(tensor)) return {};
    try {
        if (isContiguous(tensor)) return "contiguous";
        if (isContiguous(tensor, Format::ChannelsLast)) return "channels last";
        for (std::size_t d = 0; d < rank(tensor); ++d)
            if (is((*tensor.stride)[d], 0) && !is(tensor.shape[d], 1)) return "broadcast";
        return isDense(tensor) ? "dense, permuted" : "strided";
    } catch (const Underivable&) {
        return {};
    } catch (const SymOverflow&) {
        return {};
    }
}

std::vector<NodeId> aliasesOf(const Graph& graph, const Metadata& metadata, NodeId id) {
    const auto storageOf = [&](NodeId node) {
        const Tensor* tensor = metadata.value(node).tensor();
        return tensor ? tensor->storage : std::nullopt;
    };
    if (!graph.contains(id) || !storageOf(id)) return {};
    std::vector<NodeId> nodes = graph.nodes(graph.subgraphOf(id));
    std::erase_if(nodes,
                  [&, storage = storageOf(id)](NodeId node) { return storageOf(node) != storage; });
    return nodes;
}

std::set<std::string> symbolsOf(const Graph& graph) {
    std::set<std::string> symbols;
    for (const NodeId id : graph.nodes()) {
        const Node& node = graph[id];
        if (node.call.op != Op::Placeholder) continue;
        if (const Sym* scalar = node.stated.scalar()) scalar->collectSymbols(symbols);
        if (const Tensor* tensor = node.stated.tensor())
            for (const Sym& size : tensor->shape + tensor->stride.value_or(Sizes()))
                size.collectSymbols(symbols);
    }
    return symbols;
}

bool isRealized(const Graph& graph, NodeId id) {
    const auto has = [](const Call& call, Name trait) {
        return operatorOf(call) && hasTrait(call, trait);
    };
    NodeId source = id;
    while (graph[source].call.calls(target::kGetItem) && !graph.inputs(source).empty() &&
           graph.precedes(graph.inputs(source)[0], source))
        source = graph.inputs(source)[0];
    const Call& call = graph[source].call;
    if (call.op == Op::Placeholder || call.op == Op::Output || has(call, trait::kFallback))
        return true;
    return std::ranges::any_of(graph.users(id), [&](NodeId user) {
        return graph[user].call.op == Op::Output || has(graph[user].call, trait::kRealizes);
    });
}

}  // namespace fxlens
