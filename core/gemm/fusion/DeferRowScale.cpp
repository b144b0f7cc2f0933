// A factor that is the same for a whole row commutes with a product: (x * r) @ W = (x @ W) * r. So
// an RMSNorm between GEMMs needs no pass over its tensor. The first GEMM stores x times the norm's
// weight, and partial sums of squares. The next ones apply the scale.
//
// A LayerNorm also subtracts each row's mean. That is linear too: (x - mean(x)) @ W = x @ (W -
// mean(W)), with the mean of each column of W. So the next GEMMs read x itself, and a copy of their
// weight that has taken in the centring and the norm's weight.

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/base/Strings.h"
#include "core/gemm/fusion/FusionRules.h"
#include "core/gemm/fusion/GemmRegion.h"
#include "core/gemm/fusion/Lowering.h"
#include "core/gemm/fusion/PartialSums.h"
#include "core/ir/Targets.h"
#include "core/ops/Operator.h"

namespace fxlens {
namespace {

struct Scaling {
    NodeId node, value, scale;
};

/// A norm that only GEMMs read.
struct Norm {
    Scaling scaling;
    std::vector<NodeId> readers;
    /// Only a LayerNorm has the rest, and it may lack the last two.
    NodeId statistics = NodeId::None, weight = NodeId::None, bias = NodeId::None;
    std::vector<NodeId> chain;  ///< From the centring to the readers.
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

/// The operand of `user` that has an element for each column of `operand`, or None.
NodeId vectorIn(const Graph& graph, NodeId user, NodeId operand) {
    const TensorMeta *from = graph[operand].stated.tensor(), *to = graph[user].stated.tensor();
    if (to && to->shape == from->shape && graph[user].call.kwargs.empty())
        for (const NodeId input : graph.inputs(user))
            if (const TensorMeta* tensor = graph[input].stated.tensor();
                tensor && tensor->shape == Sizes{from->shape.back()})
                return input;
    return NodeId::None;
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
    return (isCast(call) && to->shape == from->shape) ||
           (multiplies(call) && vectorIn(graph, user, operand) != NodeId::None);
}

/// The GEMMs whose first matrix is the scaled value. Empty if anything else needs that value.
/// The nodes between are added to `passed`.
std::vector<NodeId> gemmsReading(const Graph& graph, NodeId scaled, std::vector<NodeId>& passed) {
    std::vector<NodeId> gemms;
    for (std::vector pending{scaled}; !pending.empty();) {
        const NodeId id = pending.back();
        pending.pop_back();
        for (const NodeId user : graph.users(id)) {
            const Call& call = graph[user].call;
            const GemmOperands operands(call);
            const TensorMeta* result = graph[user].stated.tensor();
            if (isPlainGemm(call) && operands.a == id && operands.b != id && operands.bias != id &&
                call.kwargs.empty() && result && result->shape.size() == 2)
                gemms.push_back(user);
            else if (carriesScale(graph, user, id))
                pending.push_back(passed.emplace_back(user));
            else
                return {};
        }
    }
    std::ranges::sort(gemms, [&](NodeId a, NodeId b) { return graph.precedes(a, b); });
    return gemms;
}

bool isItem(const Graph& graph, NodeId id, std::int64_t index) {
    const Call& call = graph[id].call;
    return call.calls(target::kGetItem) && call.args.size() == 2 && graph.inputs(id).size() == 1 &&
           call.args[1].asInteger() == index;
}

/// The bfloat16 tensor of which `id` is a copy in float32, or else `id` itself.
NodeId narrowOf(const Graph& graph, NodeId id) {
    const auto has = [&](NodeId node, DType dtype) {
        return graph[node].stated.tensor() && graph[node].stated.tensor()->dtype == dtype;
    };
    const bool widens = isCast(graph[id].call) && graph.inputs(id).size() == 1 &&
                        has(id, DType::Float32) && has(graph.inputs(id)[0], DType::BFloat16);
    return widens ? graph.inputs(id)[0] : id;
}

/// The `var_mean` of the rows of x, if `centred` is x less that mean. Else None. x must be in
/// bfloat16: with more bits, a mean of squares in float32 would lose digits that it has.
NodeId statisticsFor(const Graph& graph, NodeId centred) {
    const Call& call = graph[centred].call;
    if (!call.calls("torch.ops.aten.sub.Tensor") || !call.kwargs.empty() || call.args.size() != 2 ||
        call.args[0].node() == NodeId::None || call.args[1].node() == NodeId::None ||
        !isItem(graph, call.args[1].node(), 1))
        return NodeId::None;
    const NodeId statistics = graph.inputs(call.args[1].node())[0];
    const Call& reduction = graph[statistics].call;
    const Argument *correction = reduction.kwarg("correction"), *kept = reduction.kwarg("keepdim");
    const auto isPart = [&](NodeId id) { return isItem(graph, id, 0) || isItem(graph, id, 1); };
    if (!reduction.calls("torch.ops.aten.var_mean.correction") || !correction ||
        correction->asNumber() != 0.0 || !kept || !(*kept == Argument::boolean(true)) ||
        directionOf(graph, statistics) != PartialSum::Along::N ||
        !std::ranges::all_of(graph.users(statistics), isPart))
        return NodeId::None;
    const NodeId wide = graph.inputs(statistics)[0], x = narrowOf(graph, wide);
    return x != wide && x == narrowOf(graph, call.args[0].node()) ? statistics : NodeId::None;
}

std::optional<Norm> layerNormAt(const Graph& graph, const Scaling& scaling) {
    Norm norm{.scaling = scaling, .statistics = statisticsFor(graph, scaling.value)};
    if (norm.statistics == NodeId::None || graph.users(scaling.value).size() != 1)
        return std::nullopt;
    norm.chain = {scaling.value, scaling.node};
    const auto take = [&](Name target) {
        const std::vector<NodeId>& users = graph.users(norm.chain.back());
        if (users.size() != 1 || !graph[users[0]].call.calls(target)) return NodeId::None;
        const NodeId vector = vectorIn(graph, users[0], norm.chain.back());
        if (vector != NodeId::None) norm.chain.push_back(users[0]);
        return vector;
    };
    norm.weight = take("torch.ops.aten.mul.Tensor");
    norm.bias = take("torch.ops.aten.add.Tensor");
    std::vector<NodeId> passed;
    norm.readers = gemmsReading(graph, norm.chain.back(), passed);
    const auto computes = [&](NodeId id) { return multiplies(graph[id].call); };
    const auto isNarrow = [&](NodeId gemm) {
        const NodeId b = GemmOperands(graph[gemm].call).b;
        return b != NodeId::None && graph[b].stated.tensor() &&
               graph[b].stated.tensor()->dtype == DType::BFloat16;
    };
    if (std::ranges::any_of(passed, computes) || !std::ranges::all_of(norm.readers, isNarrow))
        return std::nullopt;
    norm.chain.insert(norm.chain.end(), passed.begin(), passed.end());
    return norm;
}

/// The first RMSNorm behind the product, or else all its LayerNorms: a parallel block has two.
std::vector<Norm> normsAfter(const Graph& graph, NodeId product) {
    std::vector<Norm> norms;
    bool reduced = false;
    for (const NodeId id : Surroundings(graph, product, {}).followers()) {
        const auto partial = PartialSum::of(graph, product, id);
        reduced = reduced || (partial && partial->along == PartialSum::Along::N);
        const auto scaling = scalingAt(graph, product, id);
        if (!scaling) continue;
        if (const auto layerNorm = layerNormAt(graph, *scaling)) {
            norms.push_back(*layerNorm);
        } else if (reduced && norms.empty()) {
            std::vector<NodeId> passed;
            norms.push_back({*scaling, gemmsReading(graph, id, passed)});
            break;
        }
    }
    std::erase_if(norms, [&](const Norm& norm) {
        if (norm.readers.empty()) return true;
        NodeId id = norm.statistics != NodeId::None ? norm.statistics : norm.scaling.node;
        while (id != norm.readers.back() && !isOpaque(graph, id)) id = graph.next(id);
        return id != norm.readers.back();
    });
    return norms;
}

/// The gemm becomes `(a @ b) * scale + bias`.
void scaleResult(Rewriter& rewriter, NodeId gemm, const GemmOperands& operands, NodeId scale) {
    const Graph& graph = rewriter.graph();
    const TensorMeta result = *graph[gemm].stated.tensor();
    const std::vector<NodeId> users = graph.users(gemm);
    if (Call bare{Op::CallFunction, "torch.ops.aten.mm.default", {operands.a, operands.b}};
        !(bare == graph[gemm].call))
        rewriter.setCall(gemm, std::move(bare));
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

void deferRmsNorm(Rewriter& rewriter, const Norm& norm) {
    for (const NodeId gemm : norm.readers)
        scaleResult(rewriter, gemm, GemmOperands(rewriter.graph()[gemm].call), norm.scaling.scale);
    rewriter.replaceUses(norm.scaling.node, norm.scaling.value);
    rewriter.erase(norm.scaling.node);
}

/// A kernel can store partial means, and these two give the variance.
std::array<NodeId, 2> varianceAndMean(Rewriter& rewriter, NodeId statistics) {
    const NodeId x = rewriter.graph().inputs(statistics)[0];
    CallInserter inserter(rewriter, statistics, rewriter.graph()[statistics].origin);
    const auto meanOf = [&](NodeId value) {
        return inserter.aten("mean.dim", {value, integers({-1}), Argument::boolean(true)});
    };
    const auto squared = [&](NodeId value) { return inserter.aten("mul.Tensor", {value, value}); };
    const NodeId mean = meanOf(x), meanSquare = meanOf(squared(x));
    const NodeId variance = inserter.aten("sub.Tensor", {meanSquare, squared(mean)});
    return {inserter.aten("clamp_min.default", {variance, Argument::integer(0)}), mean};
}

/// Its weight and its bias take in those of the norm, and it reads x itself.
GemmOperands operandsWithNorm(Rewriter& rewriter, NodeId gemm, const Norm& norm, NodeId x) {
    const Graph& graph = rewriter.graph();
    GemmOperands operands(graph[gemm].call);
    const TensorMeta a = *graph[operands.a].stated.tensor();
    CallInserter inserter(rewriter, gemm, graph[gemm].origin);
    const NodeId wide = inserter.cast(operands.b, DType::Float32);
    const auto times = [&](NodeId vector) {
        return inserter.aten("mul.Tensor", {wide, inserter.reshape(vector, {a.shape[1], 1})});
    };
    const NodeId scaled = norm.weight == NodeId::None ? wide : times(norm.weight);
    const NodeId mean = inserter.aten("mean.dim", {scaled, integers({0})});
    operands.a = inserter.reshape(x, a.shape);
    operands.b = inserter.cast(inserter.aten("sub.Tensor", {scaled, mean}), a.dtype);
    if (norm.bias == NodeId::None) return operands;
    const NodeId shift = inserter.aten("sum.dim_IntList", {times(norm.bias), integers({0})});
    operands.bias =
        operands.bias == NodeId::None ? shift : inserter.aten("add.Tensor", {shift, operands.bias});
    return operands;
}

/// Returns what it costs to copy the weights. The norms of one tensor share their statistics.
Traffic deferLayerNorms(Rewriter& rewriter, const std::vector<Norm>& norms) {
    const Graph& graph = rewriter.graph();
    Traffic cost;
    std::map<NodeId, NodeId> normalised;  // by each var_mean
    for (const Norm& norm : norms) {
        const NodeId x = normalised[norm.statistics] =
            narrowOf(graph, graph.inputs(norm.statistics)[0]);
        for (const NodeId gemm : norm.readers) {
            cost.outside += 2 * bytesOf(graph, GemmOperands(graph[gemm].call).b);
            scaleResult(rewriter, gemm, operandsWithNorm(rewriter, gemm, norm, x),
                        norm.scaling.scale);
        }
        rewriter.eraseUnused(norm.chain);
    }
    std::vector<NodeId> inOrder;
    inOrder.reserve(normalised.size());
    for (const auto& [statistics, x] : normalised) inOrder.push_back(statistics);
    std::ranges::sort(inOrder, [&](NodeId a, NodeId b) { return graph.precedes(a, b); });
    std::map<NodeId, std::array<NodeId, 2>> known;
    for (const NodeId statistics : inOrder) {
        const NodeId x = normalised[statistics];
        if (!known.contains(x)) known[x] = varianceAndMean(rewriter, statistics);
        std::vector unused{graph.inputs(statistics)[0], statistics};
        for (const NodeId part : std::vector(graph.users(statistics)))
            rewriter.replaceUses(unused.emplace_back(part), known[x][isItem(graph, part, 1)]);
        rewriter.eraseUnused(unused);
    }
    return cost;
}

Traffic unfusedTraffic(const Graph& graph, NodeId gemm) {
    return Surroundings(graph, gemm, {}).withoutFusion();
}

}  // namespace

FusionOutcome deferRowScale(Rewriter& rewriter, NodeId product) {
    const Graph& graph = rewriter.graph();
    FusionOutcome noNorm{.reason = "No norm that only GEMMs read follows it."};
    const TensorMeta* result = graph[product].stated.tensor();
    if (!isGemm(graph[product].call) || !result || result->shape.size() != 2) return noNorm;
    const std::vector<Norm> norms = normsAfter(graph, lowerProduct(rewriter, product));
    if (norms.empty()) return noNorm;
    std::map<NodeId, Traffic> readers;
    for (const Norm& norm : norms)
        for (const NodeId gemm : norm.readers) readers[gemm] = unfusedTraffic(graph, gemm);
    const auto savedByFusing = [&] {
        Traffic saved = regionAfter(graph, product).saved();
        for (const auto& [gemm, traffic] : readers)
            saved = saved + regionAfter(graph, gemm).saved();
        return saved;
    };
    const Traffic savedBefore = savedByFusing(), unfusedBefore = unfusedTraffic(graph, product);
    const std::string name = graph[norms[0].scaling.scale].name;
    const Traffic scale{bytesOf(graph, norms[0].scaling.scale), 0};
    const bool centres = norms[0].statistics != NodeId::None;
    if (!centres) deferRmsNorm(rewriter, norms[0]);
    const Traffic copies = centres ? deferLayerNorms(rewriter, norms) : Traffic();

    // What the readers must read besides counts against the product, which has the gain.
    Traffic saved = unfusedBefore - unfusedTraffic(graph, product) - copies, costs;
    for (auto& [gemm, traffic] : readers) {
        traffic = unfusedTraffic(graph, gemm) - traffic - scale;
        saved = saved - scale;
        costs = costs + traffic;
    }
    if ((saved - costs + savedByFusing()).total() <= savedBefore.total())
        return {.reason = "Deferring the norm's scale would move no fewer bytes."};
    return {
        .fired = true,
        .reason = fmt::format("The scale {} is the same for a whole row, so it moves behind the "
                              "{} that read the norm.{} No kernel is left for the norm itself.",
                              name, counted(readers.size(), "GEMM"),
                              centres ? " The centring moves into their weights." : ""),
        .made = {product},
        .saved = saved,
        .dependents = readers};
}

}  // namespace fxlens
