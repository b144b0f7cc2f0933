#include "core/gemm/problem/StridedView.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <ranges>

#include "core/base/Diagnostic.h"
#include "core/base/Strings.h"
#include "core/ops/Operator.h"
#include "core/ops/Sizes.h"

namespace fxlens {
namespace {

using View = std::optional<StridedView>;

/// Far above any card's memory, and low enough that products of sizes and strides cannot overflow.
constexpr std::int64_t kMaxElements = std::int64_t{1} << 40;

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

View permuted(const StridedView& base, const Extents& order) {
    StridedView view = base;
    if (order.size() != base.shape.size()) return std::nullopt;
    for (std::size_t i = 0; i < order.size(); ++i) {
        const auto source = wrapDimension(order[i], order.size());
        if (!source) return std::nullopt;
        view.shape[i] = base.shape[*source];
        view.stride[i] = base.stride[*source];
    }
    return view;
}

View transposed(StridedView view, std::int64_t first, std::int64_t second) {
    if (view.shape.size() < 2) return view;
    const auto a = wrapDimension(first, view.shape.size());
    const auto b = wrapDimension(second, view.shape.size());
    if (!a || !b) return std::nullopt;
    std::swap(view.shape[*a], view.shape[*b]);
    std::swap(view.stride[*a], view.stride[*b]);
    return view;
}

/// `slice` if `shape` keeps the rank, and `select` if it is one less.
View narrowed(StridedView view, const Extents& shape, std::int64_t dimension, std::int64_t start,
              std::int64_t step) {
    const auto at = wrapDimension(dimension, view.shape.size());
    if (!at || view.shape.empty() || step < 1 || step > view.shape[*at]) return std::nullopt;
    const std::int64_t size = view.shape[*at];
    start = std::clamp<std::int64_t>(start < 0 ? start + size : start, 0, size);
    const bool slice = shape.size() == view.shape.size();
    view.shape[*at] = slice ? shape[*at] : 1;
    if (view.shape[*at] > (size - start + step - 1) / step) return std::nullopt;
    view.offset += start * view.stride[*at];
    view.stride[*at] *= step;
    return slice ? view : reshaped(view, shape);
}

View applyView(const Graph& graph, const Operator& op, const BoundArguments& arguments,
               StridedView base, const Extents& shape) {
    const auto integer = [&](std::string_view name) {
        const auto size = sizeOf(graph, arguments[name]);
        return size                       ? size->constant()
               : arguments[name].isNone() ? std::optional<std::int64_t>(0)
                                          : std::nullopt;
    };
    const std::string_view name = withoutPrefix(op.packet, "aten.");
    if (name == "t" || name == "mT" || name == "numpy_T")
        return transposed(std::move(base), -2, -1);
    if (name == "transpose")
        return transposed(std::move(base), integer("dim0").value_or(0),
                          integer("dim1").value_or(0));
    if (name == "permute")
        return permuted(base, arguments["dims"].asIntegers().value_or(Extents()));
    if (name == "expand") return broadcastTo(std::move(base), shape);
    if (name == "slice" || name == "select") {
        const auto dimension = integer("dim");
        const auto start = integer(name == "slice" ? "start" : "index");
        const auto step = name == "slice" ? integer("step") : 1;
        if (!dimension || !start || !step) return std::nullopt;
        return narrowed(std::move(base), shape, *dimension, *start, *step);
    }
    for (const std::string_view reshaping :
         {"view", "_unsafe_view", "reshape", "squeeze", "unsqueeze", "flatten", "unflatten",
          "alias", "detach"})
        if (name == reshaping && op.name != "aten.view.dtype") return reshaped(base, shape);
    return std::nullopt;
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

StridedView resolveView(const Graph& graph, NodeId id) {
    std::vector<NodeId> views;
    for (; familyOf(graph[id].call) == Family::View && !graph.inputs(id).empty() &&
           graph[graph.inputs(id)[0]].stated.tensor();
         id = graph.inputs(id)[0])
        views.push_back(id);
    StridedView view = wholeOf(graph, id);
    for (const NodeId next : std::views::reverse(views)) {
        const View result = throughView(graph, next, view);
        view = result ? *result : wholeOf(graph, next);
    }
    return view;
}

View throughView(const Graph& graph, NodeId id, StridedView base) {
    const Operator* op = operatorOf(graph[id].call);
    const auto arguments = op ? BoundArguments::bind(op->schema, graph[id].call) : std::nullopt;
    if (!arguments) return std::nullopt;
    const Extents shape = concreteShape(graph, id);
    View view = applyView(graph, *op, *arguments, std::move(base), shape);
    return view && view->shape == shape ? view : std::nullopt;
}

/// Walks both shapes from the back. A new dimension must lie within one run of dense old ones.
View reshaped(const StridedView& base, const Extents& shape) {
    StridedView view = base;
    view.shape = shape;
    view.stride.assign(shape.size(), 1);
    if (view.elements() != base.elements() || view.elements() == 0) return std::nullopt;
    std::size_t unread = base.shape.size();
    std::int64_t available = 1, stride = 1;
    for (std::size_t i = shape.size(); i-- > 0;) {
        while (available % shape[i] != 0) {
            if (unread == 0) return std::nullopt;
            if (base.shape[--unread] == 1) continue;
            if (available == 1) stride = base.stride[unread];
            if (base.stride[unread] != stride * available) return std::nullopt;
            available *= base.shape[unread];
        }
        view.stride[i] = stride;
        stride *= shape[i];
        available /= shape[i];
    }
    return view;
}

StridedView rowMajor(Extents shape) {
    Extents stride(shape.size(), 1);
    for (std::size_t i = shape.size(); i-- > 1;) stride[i - 1] = stride[i] * shape[i];
    return {.shape = std::move(shape), .stride = std::move(stride)};
}

View broadcastTo(StridedView view, const Extents& shape) {
    if (view.shape.size() > shape.size()) return std::nullopt;
    view.stride.insert(view.stride.begin(), shape.size() - view.shape.size(), 0);
    view.shape.insert(view.shape.begin(), shape.size() - view.shape.size(), 1);
    for (std::size_t i = 0; i < shape.size(); ++i) {
        if (view.shape[i] == 1)
            view.stride[i] = 0;
        else if (view.shape[i] != shape[i])
            return std::nullopt;
    }
    view.shape = shape;
    return view;
}

}  // namespace fxlens
