#include "core/ops/meta/NodeValue.h"

#include <algorithm>
#include <unordered_map>

#include "core/base/Strings.h"
#include "core/ops/meta/HigherOrder.h"
#include "core/ops/meta/Reconcile.h"

namespace fxlens {
namespace {

constexpr std::string_view kBodyMark = "subgraph ";
/// Bodies that each call the next twice would take time without bound.
constexpr std::size_t kMaxNodesWalked = 1'000'000;

/// The rules take float32 for the default dtype. After `torch.set_default_dtype`, a float32 result
/// that no operand accounts for has the new default if it is made of nothing, and is else unknown.
void followDefaultDType(const Graph& graph, NodeId id, const ValueOf& valueOf, Value& value) {
    static const std::string kSetter = "set_default_dtype";
    if (!value.tensor() || value.tensor()->dtype != DType::Float32) return;
    const auto accountsForIt = [&](NodeId input) {
        const Value& operand = valueOf(input);
        return (operand.tensor() && operand.tensor()->dtype == DType::Float32) || operand.list();
    };
    if (std::ranges::any_of(graph.inputs(id), accountsForIt)) return;
    const SubgraphId subgraph = graph.subgraphOf(id);
    const Call& call = graph[id].call;
    if (graph.find(kSetter) == NodeId::None && graph.find(kSetter, subgraph) == NodeId::None)
        return;
    const auto namesIt = [](const Argument& given) {
        return (given.kind() == Argument::Kind::Keyword ? given.items()[0] : given).name() ==
               "torch.float32";
    };
    if (call.target.text() == "float" || std::ranges::any_of(call.args, namesIt) ||
        std::ranges::any_of(call.kwargs, namesIt))
        return;
    // What the caller of a subgraph has set is not followed.
    std::optional<DType> dtype;
    if (subgraph == SubgraphId::Root) dtype = DType::Float32;
    for (NodeId before = graph.first(subgraph); before != id; before = graph.next(before))
        if (const Call& earlier = graph[before].call;
            earlier.calls("torch.set_default_dtype") && !earlier.args.empty())
            dtype = dtypeNamed(earlier.args[0].name().text());
    if (dtype == DType::Float32) return;
    const bool hasOperands = !std::ranges::all_of(
        graph.inputs(id), [&](NodeId input) { return valueOf(input).scalar() != nullptr; });
    TensorMeta tensor = *value.tensor();
    tensor.dtype = dtype.value_or(tensor.dtype);
    value = dtype && !hasOperands ? Value(std::move(tensor)) : Value();
}

/// Evaluates nodes, and the bodies that they call, without keeping anything.
class Walker {
public:
    Walker(const Graph& graph, Fallback fallback) : graph_(graph), fallback_(fallback) {}

    NodeValue node(NodeId id, const ValueOf& valueOf) {
        const Node& node = graph_[id];
        const Op op = node.call.op;
        if (op == Op::Output) return {};
        if (op == Op::GetAttr)
            if (const SubgraphId body = graph_.subgraphNamedBy(id); body != SubgraphId::None)
                return {
                    {Value().annotatedAs(std::string(kBodyMark) + std::to_string(indexOf(body)))}};
        if (op == Op::GetAttr || op == Op::Placeholder)
            return {{inOwnStorage(substituted(node.stated, graph_.bindings()), id)}, true};

        NodeValue result{derive(node.call, valueOf, id, graph_.bindings())};
        followDefaultDType(graph_, id, valueOf, result.derived.value);
        if (!result.derived.value.isKnown() && isHigherOrder(graph_, id))
            result.derived = deriveHigherOrder(graph_, id, valueOf,
                                               [this](const BodyCall& call) { return run(call); });
        if (fallback_ == Fallback::Stated) reconcile(node, id, result.derived.value);
        if (!result.derived.value.isKnown() && fallback_ == Fallback::Stated &&
            node.stated.isKnown()) {
            result.derived.value = substituted(node.stated, graph_.bindings());
            result.stated = true;
        }
        return result;
    }

private:
    Value run(const BodyCall& call) {
        if (!graph_.contains(call.body) || std::ranges::count(running_, call.body) > 0) return {};
        walked_ += graph_.size(call.body);
        if (walked_ > kMaxNodesWalked) return {};
        running_.push_back(call.body);
        std::unordered_map<NodeId, Value> values;
        const ValueOf valueOf = [&](NodeId id) -> const Value& { return values[id]; };
        std::size_t position = 0;
        Value result;
        for (NodeId id = graph_.first(call.body); id != NodeId::None; id = graph_.next(id)) {
            const Call& inner = graph_[id].call;
            Value value;
            if (inner.op == Op::Placeholder && position < call.operands.size())
                value = call.operands[position++];
            if (inner.op == Op::Output && !inner.args.empty())
                result = valueOfArgument(inner.args[0], valueOf);
            else if (!value.isKnown() && bodyIn(value) == SubgraphId::None)
                value = node(id, valueOf).derived.value;
            values[id] = std::move(value);
        }
        running_.pop_back();
        return result;
    }

    const Graph& graph_;
    Fallback fallback_;
    std::vector<SubgraphId> running_;
    std::size_t walked_ = 0;
};

}  // namespace

NodeValue valueOfNode(const Graph& graph, NodeId id, Fallback fallback, const ValueOf& valueOf) {
    return Walker(graph, fallback).node(id, valueOf);
}

Value::List operandsFor(const Graph& graph, NodeId caller, SubgraphId body,
                        const ValueOf& valueOf) {
    for (BodyCall& call : bodyCallsOf(graph, caller, valueOf))
        if (call.body == body) return std::move(call.operands);
    return {};
}

SubgraphId bodyIn(const Value& value) {
    if (!value.annotation().starts_with(kBodyMark)) return SubgraphId::None;
    const auto index = toInteger(value.annotation().substr(kBodyMark.size()));
    return index ? static_cast<SubgraphId>(*index) : SubgraphId::None;
}

Value inOwnStorage(const Value& value, NodeId input) {
    const TensorMeta* stated = value.tensor();
    if (!stated) return value;
    TensorMeta tensor = *stated;
    tensor.storage = storageOwnedBy(input);
    if (!tensor.offset) tensor.offset = 0;
    const Value result(std::move(tensor));
    return value.annotation().empty() ? result
                                      : result.annotatedAs(std::string(value.annotation()));
}

}  // namespace fxlens
