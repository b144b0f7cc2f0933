// A factor that is the same for a whole row commutes with a product: (x * r) @ W = (x @ W) * r. So
// an RMSNorm between GEMMs needs no pass over its tensor. The first GEMM stores x times the norm's
// weight, and partial sums of squares. The next ones apply the scale.

#include <fmt/format.h>

#include <algorithm>

#include "core/base/Strings.h"
#include "core/gemm/fusion/FusionRules.h"
#include "core/gemm/fusion/GemmRegion.h"
#include "core/gemm/fusion/PartialSums.h"
#include "core/ops/Operator.h"

namespace fxlens {
namespace {

struct Scaling {
    NodeId node, value, scale;
};

bool multiplies(const Call& call) { return call.calls("torch.ops.aten.mul.Tensor"); }

/// `value * scale`, where the scale has one element for each of the product's rows.
std::optional<Scaling> scalingAt(const Graph& graph, NodeId gemm, NodeId id) {
    const std::vector<NodeId>& inputs = graph.inputs(id);
    const TensorMeta* result = graph[id].stated.tensor();
    if (!multiplies(graph[id].call) || inputs.size() != 2 || !result || result->shape.empty() ||
        elementsOf(graph, id) != elementsOf(graph, gemm) ||
        result->shape.back() != graph[gemm].stated.tensor()->shape.back())
        return std::nullopt;
    Sizes rows = result->shape;
    rows.back() = 1;
    for (const std::size_t side : {0, 1}) {
        const TensorMeta* value = graph[inputs[side]].stated.tensor();
        const TensorMeta* scale = graph[inputs[1 - side]].stated.tensor();
        if (value && scale && scale->shape == rows && value->shape == result->shape &&
            value->dtype == result->dtype && value->stride == result->stride)
            return Scaling{id, inputs[side], inputs[1 - side]};
    }
    return std::nullopt;
}

/// Whether `user` is linear in `operand`, and leaves each element in its row.
bool carriesScale(const Graph& graph, NodeId user, NodeId operand) {
    const TensorMeta *from = graph[operand].stated.tensor(), *to = graph[user].stated.tensor();
    // Without its scale a value may be far larger, so it needs the range of float32.
    if (!to || to->shape.empty() || to->shape.back() != from->shape.back() ||
        (to->dtype != DType::BFloat16 && to->dtype != DType::Float32))
        return false;
    const Call& call = graph[user].call;
    const std::string_view packet = packetOf(call);
    if (packet == "aten.view" || packet == "aten.reshape" || packet == "aten._unsafe_view")
        return true;
    const auto isWeight = [&](NodeId input) {
        const TensorMeta* tensor = graph[input].stated.tensor();
        return tensor && tensor->shape == Sizes{from->shape.back()};
    };
    return to->shape == from->shape &&
           (isCast(call) ||
            (multiplies(call) && std::ranges::any_of(graph.inputs(user), isWeight)));
}

/// The GEMMs whose first matrix is the scaled value. Empty if anything else needs that value.
std::vector<NodeId> gemmsReading(const Graph& graph, NodeId scaled) {
    std::vector<NodeId> gemms;
    for (std::vector pending{scaled}; !pending.empty();) {
        const NodeId id = pending.back();
        pending.pop_back();
        for (const NodeId user : graph.users(id)) {
            const Call& call = graph[user].call;
            const GemmOperands operands(call);
            const TensorMeta* result = graph[user].stated.tensor();
            if (isGemm(call) && operands.a == id && operands.b != id && operands.bias != id &&
                call.kwargs.empty() && result && result->shape.size() == 2)
                gemms.push_back(user);
            else if (carriesScale(graph, user, id))
                pending.push_back(user);
            else
                return {};
        }
    }
    std::ranges::sort(gemms, [&](NodeId a, NodeId b) { return graph.precedes(a, b); });
    return gemms;
}

void scaleResult(Rewriter& rewriter, NodeId gemm, NodeId scale) {
    const Graph& graph = rewriter.graph();
    const TensorMeta result = *graph[gemm].stated.tensor();
    const GemmOperands operands(graph[gemm].call);
    const std::vector<NodeId> users = graph.users(gemm);
    if (operands.bias != NodeId::None)
        rewriter.setCall(gemm,
                         {Op::CallFunction, "torch.ops.aten.mm.default", {operands.a, operands.b}});
    const NodeId column =
        CallInserter(rewriter, gemm, graph[gemm].origin).reshape(scale, {result.shape[0], 1});
    CallInserter inserter(rewriter, graph.next(gemm), graph[gemm].origin);
    NodeId scaled = inserter.aten("mul.Tensor", {inserter.cast(gemm, DType::Float32), column});
    if (operands.bias != NodeId::None)
        scaled = inserter.aten("add.Tensor", {scaled, operands.bias});
    scaled = inserter.cast(scaled, result.dtype);
    for (const NodeId user : users) {
        Call call = graph[user].call;
        call.mapNodes([&](NodeId input) { return input == gemm ? scaled : input; });
        rewriter.setCall(user, std::move(call));
    }
}

Traffic unfusedTraffic(const Graph& graph, const std::vector<NodeId>& gemms) {
    Traffic traffic;
    for (const NodeId gemm : gemms)
        traffic = traffic + Surroundings(graph, gemm, {}).withoutFusion();
    return traffic;
}

}  // namespace

FusionOutcome deferRowScale(Rewriter& rewriter, NodeId product) {
    const Graph& graph = rewriter.graph();
    FusionOutcome noNorm{.reason = "No RMSNorm that only GEMMs read follows it."};
    const TensorMeta* result = graph[product].stated.tensor();
    if (!isGemm(graph[product].call) || !result || result->shape.size() != 2) return noNorm;
    std::optional<Scaling> scaling;
    bool reduced = false;
    for (const NodeId id : Surroundings(graph, product, {}).followers()) {
        const auto partial = PartialSum::of(graph, product, id);
        reduced = reduced || (partial && partial->along == PartialSum::Along::N);
        if (reduced && !scaling) scaling = scalingAt(graph, product, id);
    }
    const auto readers = scaling ? gemmsReading(graph, scaling->node) : std::vector<NodeId>();
    if (readers.empty()) return noNorm;
    for (NodeId id = scaling->node; id != readers.back(); id = graph.next(id))
        if (isOpaque(graph, id)) return noNorm;

    std::vector<NodeId> gemms = readers;
    gemms.push_back(product);
    const auto savedByFusing = [&] {
        Traffic saved;
        for (const NodeId gemm : gemms) saved = saved + regionAfter(graph, gemm).saved();
        return saved;
    };
    const Traffic savedBefore = savedByFusing(), unfusedBefore = unfusedTraffic(graph, gemms);
    const std::string name = graph[scaling->scale].name;
    for (const NodeId gemm : readers) scaleResult(rewriter, gemm, scaling->scale);
    rewriter.replaceUses(scaling->node, scaling->value);
    rewriter.erase(scaling->node);
    const Traffic saved = unfusedBefore - unfusedTraffic(graph, gemms);
    if ((saved + savedByFusing()).total() <= savedBefore.total())
        return {.reason = "Deferring the norm's scale would move no fewer bytes."};
    return {
        .fired = true,
        .reason = fmt::format("The scale {} is the same for a whole row, so it moves behind the "
                              "{} that read the norm. No kernel is left for the norm itself.",
                              name, counted(readers.size(), "GEMM")),
        .made = {product},
        .saved = saved,
        .dependents = readers};
}

}  // namespace fxlens
