#include "core/gemm/fusion/PartialSums.h"

#include <bit>
#include <numeric>
#include <set>

#include "core/gemm/problem/GemmProblem.h"
#include "core/ops/Operator.h"
#include "core/ops/Sizes.h"

namespace fxlens {
namespace {

const TensorMeta* operandOf(const Graph& graph, NodeId id) {
    return graph.inputs(id).empty() ? nullptr : graph[graph.inputs(id)[0]].stated.tensor();
}

Sym rowsOf(const TensorMeta& tensor) {
    return std::accumulate(tensor.shape.begin(), tensor.shape.end() - 1, Sym(1), std::multiplies());
}

}  // namespace

std::optional<PartialSum::Along> directionOf(const Graph& graph, NodeId reduction) {
    const Call& call = graph[reduction].call;
    const Operator* op = operatorOf(call);
    const TensorMeta* operand = operandOf(graph, reduction);
    if (!op || op->family != Family::Reduction || !operand || operand->shape.size() < 2) return {};
    const auto arguments = BoundArguments::bind(op->schema, call);
    const auto named = arguments ? (*arguments)["dim"].asIntegers() : std::nullopt;
    const std::size_t rank = operand->shape.size();
    std::set<std::size_t> dimensions;
    for (const std::int64_t dimension : named.value_or(Extents()))
        dimensions.insert(wrapDimension(dimension, rank).value_or(rank));
    if (dimensions == std::set{rank - 1}) return PartialSum::Along::N;
    if (dimensions.size() == rank - 1 && *dimensions.rbegin() == rank - 2)
        return PartialSum::Along::M;
    return std::nullopt;
}

std::optional<PartialSum> PartialSum::of(const Graph& graph, NodeId gemm, NodeId id) {
    const std::string_view packet = packetOf(graph[id].call);
    if (packet != "aten.sum" && packet != "aten.mean") return std::nullopt;
    const auto along = directionOf(graph, id);
    const TensorMeta* operand = operandOf(graph, id);
    const TensorMeta *product = graph[gemm].stated.tensor(), *result = graph[id].stated.tensor();
    if (!along || !product || product->shape.size() < 2 || !result || !isFloatType(result->dtype) ||
        !isFloatType(operand->dtype) || rowsOf(*operand) != rowsOf(*product))
        return std::nullopt;
    // That of a softmax waits for the row's maximum, so the kernel's own passes must finish it.
    if (*along == Along::N && packetOf(graph[graph.inputs(id)[0]].call) == "aten.exp")
        return std::nullopt;
    // Symbols stay free here, even if they have values: the step must suit all that they allow.
    const std::int64_t rows = rowsOf(*operand).constant().value_or(0);
    const std::int64_t columns = operand->shape.back().constant().value_or(0);
    const bool tileHoldsRow =
        columns <= kWidestGroup && std::has_single_bit(static_cast<std::uint64_t>(columns));
    const bool divides = *along == Along::M
                             ? rows > kWarpRows && rows % kWarpRows == 0 && columns % 2 == 0
                             : columns % kChunkColumns == 0 && !tileHoldsRow;
    if (columns <= 0 || !divides) return std::nullopt;
    return PartialSum{*along, packet == "aten.mean", columns, *result};
}

std::int64_t PartialSum::group() const { return along == Along::M ? kWarpRows : kChunkColumns; }

NodeId PartialSum::start(CallInserter& body, NodeId operand) const {
    const Extents shape =
        along == Along::M ? Extents{-1, group(), columns} : Extents{-1, columns / group(), group()};
    const NodeId groups =
        body.aten("reshape.default", {body.cast(operand, DType::Float32), integers(shape)});
    return body.aten(isMean ? "mean.dim" : "sum.dim_IntList",
                     {groups, integers({along == Along::M ? 1 : 2})});
}

NodeId PartialSum::finish(CallInserter& outside, NodeId partial) const {
    const NodeId total = outside.aten(isMean ? "mean.dim" : "sum.dim_IntList",
                                      {partial, integers({along == Along::M ? 0 : 1})});
    return outside.reshape(outside.cast(total, result.dtype), result.shape);
}

}  // namespace fxlens
