#include "core/gemm/fusion/GraphEdits.h"

#include <algorithm>
#include <set>

#include "core/base/Diagnostic.h"
#include "core/ir/Targets.h"
#include "core/ops/Aliases.h"
#include "core/ops/Effects.h"
#include "core/ops/Operator.h"
#include "core/ops/Sizes.h"
#include "core/ops/meta/Derive.h"

namespace fxlens {
namespace {

/// More than any tensor that a kernel takes, and little enough that sums of many stay in range.
constexpr double kMostElements = 0x1p44;

const Name kConvert = "torch.ops.prims.convert_element_type.default";

}  // namespace

bool isViewOrPart(const Graph& graph, NodeId id) {
    return graph[id].call.calls(target::kGetItem) ? viewedBy(graph, id) != NodeId::None
                                                  : isView(graph, id) && !isCast(graph[id].call);
}

NodeId sourceOf(const Graph& graph, NodeId id) {
    while (isViewOrPart(graph, id)) id = viewedBy(graph, id);
    return id;
}

std::vector<NodeId> readersOf(const Graph& graph, NodeId id) {
    std::vector<NodeId> readers;
    for (std::vector pending{id}; !pending.empty();) {
        const NodeId viewed = pending.back();
        pending.pop_back();
        for (const NodeId user : graph.users(viewed)) {
            const bool passesOn = isViewOrPart(graph, user) && viewedBy(graph, user) == viewed &&
                                  !graph.users(user).empty();
            (passesOn ? pending : readers).push_back(user);
        }
    }
    return readers;
}

bool isCast(const Call& call) {
    const Operator* op = operatorOf(call);
    return call.calls(kConvert) ||
           (op && (op->packet == "aten._to_copy" || op->packet == "aten.to"));
}

bool isOpaque(const Graph& graph, NodeId id) {
    const Effects effects = effectsOf(graph, id);
    return effects.mayWrite() || effects.other == Effects::Answer::Unknown;
}

std::int64_t elementsOf(const Graph& graph, NodeId id) {
    const auto tensor = tensorOf(graph, id);
    if (!tensor) return 0;
    double elements = 1;
    for (const Sym& size : tensor->shape) {
        std::set<std::string> symbols;
        size.collectSymbols(symbols);
        Bindings trial;
        for (const std::string& symbol : symbols) trial[symbol] = kTrialSize;
        try {
            elements *= static_cast<double>(size.substitute(trial).constant().value_or(0));
        } catch (const SymOverflow&) {
            return 0;
        }
    }
    return static_cast<std::int64_t>(std::clamp(elements, 0.0, kMostElements));
}

std::int64_t bytesOf(const Graph& graph, NodeId id) {
    const TensorMeta* tensor = graph[id].stated.tensor();
    return tensor ? elementsOf(graph, id) * infoOf(tensor->dtype).bytes : 0;
}

std::optional<std::vector<NodeId>> hoistedFor(const Graph& graph, NodeId id, NodeId before) {
    std::set<NodeId> late;
    for (std::vector pending{id}; !pending.empty();) {
        const NodeId next = pending.back();
        pending.pop_back();
        if (graph.precedes(next, before) || !late.insert(next).second) continue;
        const Effects effects = effectsOf(graph, next);
        if (next == before || effects.mayWrite() || effects.draws != Effects::Answer::No ||
            effects.other != Effects::Answer::No)
            return std::nullopt;
        std::ranges::copy(graph.inputs(next), std::back_inserter(pending));
    }
    std::vector<NodeId> nodes(late.begin(), late.end());
    std::ranges::sort(nodes, [&](NodeId a, NodeId b) { return graph.precedes(a, b); });
    return nodes;
}

Value valueOfCall(const Graph& graph, const Call& call) {
    return derive(call, [&](NodeId id) -> const Value& { return graph[id].stated; }).value;
}

NodeId CallInserter::call(std::string name, Call call) {
    Value value = valueOfCall(rewriter_.graph(), call);
    return rewriter_.insertBefore(before_,
                                  {std::move(name), std::move(call), std::move(value), origin_});
}

NodeId CallInserter::aten(const std::string& overload, std::vector<Argument> args) {
    const std::string name = overload.substr(0, overload.find('.'));
    // FX would not let a node hide one of Python's own functions.
    return call(name == "sum" || name == "slice" ? name + "_1" : name,
                {Op::CallFunction, "torch.ops.aten." + overload, std::move(args)});
}

NodeId CallInserter::item(NodeId list, std::size_t index) {
    return call("getitem", {Op::CallFunction,
                            target::kGetItem,
                            {list, Argument::integer(static_cast<std::int64_t>(index))}});
}

NodeId CallInserter::cast(NodeId id, DType dtype) {
    const TensorMeta* tensor = rewriter_.graph()[id].stated.tensor();
    if (tensor && tensor->dtype == dtype) return id;
    const Argument name = Argument::verbatim("torch." + std::string(infoOf(dtype).name));
    return call("convert_element_type", {Op::CallFunction, kConvert, {id, name}});
}

NodeId CallInserter::reshape(NodeId id, const Sizes& shape) {
    const TensorMeta* tensor = rewriter_.graph()[id].stated.tensor();
    if (tensor && tensor->shape == shape) return id;
    const bool infers =
        std::ranges::count_if(shape, [](const Sym& size) { return !size.constant(); }) == 1;
    std::vector<Argument> sizes;
    sizes.reserve(shape.size());
    for (const Sym& each : shape)
        sizes.push_back(infers && !each.constant() ? Argument::integer(-1) : size(each));
    const NodeId reshaped = aten("reshape.default", {id, Argument::list(std::move(sizes))});
    // A size that is inferred need not come out in the file's own spelling.
    if (const TensorMeta* derived = rewriter_.graph()[reshaped].stated.tensor();
        derived && derived->shape != shape) {
        TensorMeta stated = *derived;
        stated.shape = shape;
        stated.stride = contiguousStrides(shape);
        rewriter_.setStated(reshaped, stated);
    }
    return reshaped;
}

Argument CallInserter::size(const Sym& size) {
    if (const auto number = size.constant()) return Argument::integer(*number);
    const Graph& graph = rewriter_.graph();
    std::optional<std::pair<NodeId, std::int64_t>> dimension;
    for (NodeId id = graph.first(graph.subgraphOf(before_)); id != before_; id = graph.next(id)) {
        const Value& value = graph[id].stated;
        if (value.scalar() && *value.scalar() == size) return id;
        if (dimension || !value.tensor() || graph.users(id).empty()) continue;
        const Sizes& shape = value.tensor()->shape;
        if (const auto found = std::ranges::find(shape, size); found != shape.end())
            dimension = {id, found - shape.begin()};
    }
    if (!dimension)
        throw InputError(graph[before_].origin.line, "no node has the size " + size.text());
    return aten("sym_size.int", {dimension->first, Argument::integer(dimension->second)});
}

Argument integers(const std::vector<std::int64_t>& values) {
    std::vector<Argument> items;
    std::ranges::transform(values, std::back_inserter(items), Argument::integer);
    return Argument::list(std::move(items));
}

}  // namespace fxlens
