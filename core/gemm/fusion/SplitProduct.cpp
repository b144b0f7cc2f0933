#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "core/gemm/fusion/FusionRules.h"
#include "core/gemm/fusion/GemmRegion.h"
#include "core/gemm/fusion/GraphEdits.h"
#include "core/gemm/fusion/Lowering.h"
#include "core/ir/Targets.h"
#include "core/ops/Operator.h"
#include "core/ops/Sizes.h"

namespace fxlens {
namespace {

constexpr std::size_t kMaxSlices = 4;

struct Slice {
    std::int64_t start, end;
    NodeId node;
    NodeId whole;  ///< The view that it is cut from.
};

/// All that is done with a product: the views that keep its rows or its heads whole, and the slices
/// of these.
struct Slicing {
    std::vector<NodeId> views;
    std::vector<Slice> slices;
    std::int64_t period = 0;  ///< The columns that are cut: all, or those of each head.
};

std::int64_t columnsOf(const Graph& graph, NodeId id) {
    const TensorMeta* tensor = graph[id].stated.tensor();
    return tensor && !tensor->shape.empty() ? tensor->shape.back().constant().value_or(0) : 0;
}

/// Where part `index` of a slice or a split starts, if it is cut along the last dimension.
std::optional<std::int64_t> startOf(const Graph& graph, NodeId cut, std::int64_t index) {
    const Call& call = graph[cut].call;
    const Operator* op = operatorOf(call);
    const auto arguments = op ? BoundArguments::bind(op->schema, call) : std::nullopt;
    if (!arguments) return std::nullopt;
    const NodeId whole = graph.inputs(cut)[0];
    const std::size_t rank = graph[whole].stated.tensor()->shape.size();
    if (wrapDimension((*arguments)["dim"].asInteger().value_or(0), rank) != rank - 1) return {};
    if (op->packet == "aten.slice" && (*arguments)["step"].asInteger() == 1)
        return (*arguments)["start"].isNone() ? 0 : (*arguments)["start"].asInteger();
    if (const auto size = (*arguments)["split_size"].asInteger(); size > 0)
        return std::min(*size, columnsOf(graph, whole)) * std::min<std::int64_t>(index, kMaxSlices);
    const auto sizes = (*arguments)["split_sizes"].asIntegers();
    if (!sizes || index < 0 || index >= std::ssize(*sizes)) return std::nullopt;
    std::int64_t start = 0;
    for (auto size = sizes->begin(); size != sizes->begin() + index; ++size)
        start += std::clamp<std::int64_t>(*size, 0, columnsOf(graph, whole));
    return start;
}

bool isPermute(const Graph& graph, NodeId id) { return packetOf(graph[id].call) == "aten.permute"; }

/// A reshape of the product, or a last permute, whose rows are runs of neighbouring columns.
bool keepsColumns(const Graph& graph, NodeId view, NodeId user) {
    const Call& call = graph[user].call;
    const std::string_view packet = packetOf(call);
    if (isPermute(graph, view) || columnsOf(graph, user) == 0) return false;
    if (!isPermute(graph, user))
        return packet == "aten.view" || packet == "aten.reshape" || packet == "aten._unsafe_view";
    const auto order = call.args.size() == 2 ? call.args[1].asIntegers() : std::nullopt;
    return order && !order->empty() &&
           wrapDimension(order->back(), order->size()) == order->size() - 1;
}

/// Empty unless the slices cover each column once.
std::optional<Slicing> slicingOf(const Graph& graph, NodeId product) {
    Slicing slicing{{product}, {}};
    const auto addSlice = [&](NodeId cut, NodeId part, std::int64_t index) {
        const auto start = startOf(graph, cut, index);
        if (!start || *start < 0) return false;
        const NodeId whole = graph.inputs(cut)[0];
        slicing.slices.push_back({*start, *start + columnsOf(graph, part), part, whole});
        return *start < columnsOf(graph, whole);
    };
    for (std::size_t i = 0; i < slicing.views.size(); ++i) {
        const NodeId view = slicing.views[i];
        for (const NodeId user : graph.users(view)) {
            const std::string_view packet = packetOf(graph[user].call);
            if (graph[user].call.calls(target::kGetItem) && !graph[view].stated.tensor()) {
                if (!addSlice(view, user, graph[user].call.args.back().asInteger().value_or(-1)))
                    return std::nullopt;
            } else if (packet == "aten.split" || packet == "aten.split_with_sizes" ||
                       keepsColumns(graph, view, user)) {
                slicing.views.push_back(user);
            } else if (packet != "aten.slice" || !addSlice(user, user, 0)) {
                return std::nullopt;
            }
        }
    }
    const std::size_t count = slicing.slices.size();
    if (count < 2 || count > kMaxSlices) return std::nullopt;
    slicing.period = columnsOf(graph, slicing.slices[0].whole);
    std::ranges::sort(slicing.slices, {}, &Slice::start);
    std::int64_t covered = 0;
    for (const Slice& slice : slicing.slices)
        if (std::exchange(covered, slice.end) != slice.start ||
            columnsOf(graph, slice.whole) != slicing.period)
            return std::nullopt;
    const std::int64_t columns = columnsOf(graph, product);
    if (covered != slicing.period || columns == 0 || columns % covered != 0) return std::nullopt;
    return slicing;
}

/// The slice's columns of a weight or a bias. Those of several heads lie apart, and are copied.
NodeId columnsFor(CallInserter& inserter, const Graph& graph, NodeId operand, const Slice& slice,
                  std::int64_t period) {
    const auto sliced = [&](NodeId tensor) {
        return inserter.aten("slice.Tensor",
                             {tensor, Argument::integer(-1), Argument::integer(slice.start),
                              Argument::integer(slice.end)});
    };
    const std::int64_t heads = columnsOf(graph, operand) / period;
    if (heads == 1) return sliced(operand);
    Sizes apart = graph[operand].stated.tensor()->shape, joined = apart;
    apart.back() = heads;
    apart.emplace_back(period);
    joined.back() = heads * (slice.end - slice.start);
    const NodeId copy = inserter.aten("clone.default", {sliced(inserter.reshape(operand, apart))});
    return inserter.reshape(copy, joined);
}

/// The result of the slice's own product, as the tensor that the slice was.
NodeId shapedAs(CallInserter inserter, const Graph& graph, NodeId part, const Slice& slice) {
    const bool isPermuted = isPermute(graph, slice.whole);
    Sizes shape =
        graph[isPermuted ? graph.inputs(slice.whole)[0] : slice.whole].stated.tensor()->shape;
    shape.back() = slice.end - slice.start;
    const NodeId reshaped = inserter.reshape(part, shape);
    return isPermuted
               ? inserter.aten("permute.default", {reshaped, graph[slice.whole].call.args[1]})
               : reshaped;
}

/// A slice becomes contiguous, and so the views of it get other strides.
void restateViews(Rewriter& rewriter, NodeId id) {
    const Graph& graph = rewriter.graph();
    for (const NodeId user : std::vector(graph.users(id))) {
        if (!isViewOrPart(graph, user)) continue;
        const Value derived = valueOfCall(graph, graph[user].call);
        if (derived.isKnown()) rewriter.setStated(user, derived);
        restateViews(rewriter, user);
    }
}

bool readsByStrides(const Graph& graph, NodeId id) {
    return std::ranges::any_of(graph.users(id), [&](NodeId user) {
        return packetOf(graph[user].call).starts_with("aten.as_strided") || isOpaque(graph, user) ||
               (isViewOrPart(graph, user) && readsByStrides(graph, user));
    });
}

}  // namespace

FusionOutcome splitProduct(Rewriter& rewriter, NodeId product) {
    const Graph& graph = rewriter.graph();
    FusionOutcome notSliced{.reason = "It is not just cut into a few slices along N."};
    const auto cutsIt = [&](NodeId user) { return isViewOrPart(graph, user); };
    if (!std::ranges::all_of(graph.users(product), cutsIt)) return notSliced;
    const std::string name = graph[product].name;
    const NodeId gemm = lowerProduct(rewriter, product);
    const Call call = graph[gemm].call;
    const GemmOperands operands(call);
    const auto slicing = graph[gemm].stated.tensor() ? slicingOf(graph, gemm) : std::nullopt;
    if (!slicing || !isPlainGemm(call) || operands.a == NodeId::None ||
        operands.b == NodeId::None || columnsOf(graph, operands.b) != columnsOf(graph, gemm) ||
        readsByStrides(graph, gemm))
        return notSliced;
    const bool isOfHeads = slicing->period < columnsOf(graph, gemm);
    const Traffic whole = regionAfter(graph, gemm).saved();

    CallInserter inserter(rewriter, gemm, graph[gemm].origin);
    std::vector<NodeId> gemms;
    for (const Slice& slice : slicing->slices) {
        Call part = call;
        part.args.back() = columnsFor(inserter, graph, operands.b, slice, slicing->period);
        if (operands.bias != NodeId::None && columnsOf(graph, operands.bias) > 1)
            part.args[0] = columnsFor(inserter, graph, operands.bias, slice, slicing->period);
        gemms.push_back(inserter.call(std::string(packetOf(call).substr(5)), std::move(part)));
        const NodeId result =
            shapedAs({rewriter, slice.node, graph[slice.node].origin}, graph, gemms.back(), slice);
        rewriter.replaceUses(slice.node, result);
        rewriter.erase(slice.node);
        restateViews(rewriter, result);
    }
    rewriter.eraseUnused(slicing->views);

    const Traffic cost{(std::ssize(gemms) - 1) * bytesOf(graph, operands.a),
                       isOfHeads ? 2 * bytesOf(graph, operands.b) : 0};
    Traffic apart = Traffic() - cost;
    for (const NodeId part : gemms) apart = apart + regionAfter(graph, part).saved();
    if (apart.total() < whole.total() || apart.outside <= whole.outside)
        return {.reason = "A product for each slice would move no fewer bytes."};
    return {
        .fired = true,
        .reason = fmt::format("The {} slices of {} go different ways, so each becomes a product "
                              "with an epilogue of its own.",
                              gemms.size(), name),
        .made = gemms,
        .saved = Traffic() - cost};
}

}  // namespace fxlens
