#include "core/gemm/problem/StridedView.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <ranges>

#include "core/base/Diagnostic.h"
#include "core/ir/Targets.h"
#include "core/ops/Aliases.h"
#include "core/ops/Operator.h"
#include "core/ops/Sizes.h"
#include "core/ops/meta/rules/Rules.h"

namespace fxlens {
namespace {

using View = std::optional<StridedView>;

/// Far above any card's memory, and low enough that products of sizes and strides cannot overflow.
constexpr std::int64_t kMaxElements = std::int64_t{1} << 40;

/// Marks the storage of the tensor that a view is taken of.
constexpr std::uint32_t kBaseStorage = 0;

Extents concrete(const Graph& graph, NodeId id, const Sizes& sizes) {
    Extents extents;
    for (const Sym& size : sizes) {
        const auto value = size.constant();
        if (!value || *value < 0)
            throw InputError(
                graph[id].origin.line,
                fmt::format("'{}' has the size {}, which needs a value{}", graph[id].name,
                            size.text(), value ? " that is not negative" : "; set its symbols"));
        extents.push_back(*value);
    }
    return extents;
}

void requireModest(const Graph& graph, NodeId id, double elements) {
    if (elements > static_cast<double>(kMaxElements))
        throw InputError(graph[id].origin.line,
                         fmt::format("'{}' is over the limit of 2^40 elements", graph[id].name));
}

TensorMeta metaOf(const StridedView& view) {
    return {.dtype = view.dtype,
            .shape = {view.shape.begin(), view.shape.end()},
            .stride = Sizes(view.stride.begin(), view.stride.end()),
            .offset = view.offset,
            .storage = kBaseStorage};
}

Extents numbersOf(const Sizes& sizes) {
    Extents numbers;
    numbers.reserve(sizes.size());
    for (const Sym& size : sizes) numbers.push_back(size.constant().value_or(-1));
    return numbers;
}

}  // namespace

std::int64_t StridedView::elements() const {
    return std::accumulate(shape.begin(), shape.end(), std::int64_t{1}, std::multiplies());
}

std::int64_t StridedView::span() const {
    std::int64_t last = offset;
    for (std::size_t i = 0; i < shape.size(); ++i) last += (shape[i] - 1) * stride[i];
    return last + 1;
}

Extents concreteShape(const Graph& graph, NodeId id) {
    const auto tensor = tensorOf(graph, id);
    if (!tensor)
        throw InputError(graph[id].origin.line,
                         fmt::format("the file gives no dtype and shape for '{}'", graph[id].name));
    Extents shape = concrete(graph, id, tensor->shape);
    double elements = 1;
    for (const std::int64_t size : shape) elements *= std::max(1.0, static_cast<double>(size));
    requireModest(graph, id, elements);
    return shape;
}

StridedView wholeOf(const Graph& graph, NodeId id) {
    StridedView view{.root = id, .shape = concreteShape(graph, id)};
    const TensorMeta tensor = tensorOf(graph, id).value_or(TensorMeta());
    view.dtype = tensor.dtype;
    view.stride = concrete(graph, id, tensor.stride.value_or(contiguousStrides(tensor.shape)));
    for (std::size_t i = 0; i < view.shape.size(); ++i)
        requireModest(graph, id,
                      static_cast<double>(view.shape[i]) * static_cast<double>(view.stride[i]));
    return view;
}

NodeId viewedTensor(const Graph& graph, NodeId id) {
    if (!isView(graph, id) && !graph[id].call.calls(target::kGetItem)) return NodeId::None;
    NodeId base = viewedBy(graph, id);
    if (base != NodeId::None && graph[id].call.calls(target::kGetItem))
        base = graph[base].stated.tensor() || !isView(graph, base) ? NodeId::None
                                                                   : viewedBy(graph, base);
    return base != NodeId::None && graph[base].stated.tensor() ? base : NodeId::None;
}

StridedView resolveView(const Graph& graph, NodeId id) {
    std::vector<NodeId> views;
    for (NodeId base = viewedTensor(graph, id); base != NodeId::None;
         id = base, base = viewedTensor(graph, id))
        views.push_back(id);
    StridedView view = wholeOf(graph, id);
    for (const NodeId next : std::views::reverse(views)) {
        const View result = throughView(graph, next, view);
        view = result ? *result : wholeOf(graph, next);
    }
    return view;
}

View throughView(const Graph& graph, NodeId id, StridedView base) {
    const Call& own = graph[id].call;
    const bool isPart = own.calls(target::kGetItem) && own.args.size() == 2;
    const NodeId source = isPart ? own.args[0].node() : id;
    if (source == NodeId::None) return std::nullopt;
    Call call = graph[source].call;
    const Operator* op = operatorOf(call);
    // Strides that the call itself gives are not relative to `base`.
    if (!op || call.args.empty() || op->is(trait::kNegates) || op->is("takes_strides"))
        return std::nullopt;
    const Extents shape = concreteShape(graph, id);
    // The file need not state the sizes that are computed for it.
    if (!isPart && call.args.size() > 1 && call.args[1].isSequence() &&
        !call.args[1].asIntegers()) {
        std::vector<Argument> sizes;
        std::ranges::transform(shape, std::back_inserter(sizes), Argument::integer);
        call.args[1] = Argument::list(std::move(sizes));
    }
    std::map<NodeId, Value> values;
    for (const NodeId input : graph.inputs(source))
        values[input] = input == call.args[0].node()
                            ? metaOf(base)
                            : substituted(graph[input].stated, graph.bindings());
    const Value result = derive(
                             call, [&](NodeId input) -> const Value& { return values[input]; },
                             NodeId::None, graph.bindings())
                             .value;
    const TensorMeta* view = isPart ? nullptr : result.tensor();
    if (const std::int64_t index = isPart ? own.args[1].asInteger().value_or(-1) : -1;
        result.list() && index >= 0 && index < std::ssize(*result.list()))
        view = (*result.list())[static_cast<std::size_t>(index)].tensor();
    if (!view || view->storage != kBaseStorage || view->dtype != base.dtype || !view->stride ||
        !view->offset || numbersOf(view->shape) != shape)
        return std::nullopt;
    base.shape = shape;
    base.stride = numbersOf(*view->stride);
    base.offset = view->offset->constant().value_or(-1);
    const auto isModest = [](std::int64_t number) { return number >= 0 && number <= kMaxElements; };
    if (base.elements() == 0 || !isModest(base.offset) ||
        !std::ranges::all_of(base.stride, isModest))
        return std::nullopt;
    return base;
}

View reshaped(const StridedView& base, const Extents& shape) {
    StridedView view = base;
    view.shape = shape;
    if (view.elements() != base.elements() || view.elements() == 0) return std::nullopt;
    const auto stride = meta::viewStrides(metaOf(base), {shape.begin(), shape.end()});
    if (!stride) return std::nullopt;
    view.stride = numbersOf(*stride);
    return view;
}

StridedView rowMajor(Extents shape) {
    Extents stride = numbersOf(contiguousStrides({shape.begin(), shape.end()}));
    return {.shape = std::move(shape), .stride = std::move(stride)};
}

StridedView permuted(const StridedView& view, const std::vector<std::size_t>& order) {
    StridedView result = view;
    for (std::size_t i = 0; i < order.size(); ++i) {
        result.shape[i] = view.shape[order[i]];
        result.stride[i] = view.stride[order[i]];
    }
    return result;
}

View broadcastTo(StridedView view, const Extents& shape) {
    if (view.shape != shape) {
        const Derived spread = meta::guarded(
            [&] { return Derived{meta::expanded(metaOf(view), {shape.begin(), shape.end()})}; });
        if (!spread.value.tensor()) return std::nullopt;
        view.stride = numbersOf(meta::strides(*spread.value.tensor()));
    }
    for (std::size_t i = 0; i < shape.size(); ++i)
        if (shape[i] == 1) view.stride[i] = 0;
    view.shape = shape;
    return view;
}

}  // namespace fxlens
