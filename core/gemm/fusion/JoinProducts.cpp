#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/gemm/fusion/FusionRules.h"
#include "core/gemm/fusion/GemmRegion.h"
#include "core/gemm/fusion/GraphEdits.h"
#include "core/gemm/fusion/Lowering.h"
#include "core/ops/Operator.h"

namespace fxlens {
namespace {

constexpr int kReach = 200;

/// The same node, or the same views of one.
bool isSameTensor(const Graph& graph, NodeId first, NodeId second) {
    if (first == second) return first != NodeId::None;
    if (first == NodeId::None || second == NodeId::None || !isViewOrPart(graph, first))
        return false;
    const TensorMeta *left = graph[first].stated.tensor(), *right = graph[second].stated.tensor();
    Call call = graph[first].call, other = graph[second].call;
    if (!left || !right || call.target != other.target || left->shape != right->shape ||
        !isSameTensor(graph, call.args.at(0).node(), other.args.at(0).node()))
        return false;
    call.args[0] = other.args[0];
    const std::string_view packet = packetOf(call);
    return call == other || packet == "aten.view" || packet == "aten.reshape";
}

NodeId firstMatrixOf(const Call& product) {
    if (isGemm(product)) return GemmOperands(product).a;
    return product.args.empty() ? NodeId::None : product.args[0].node();
}

/// A later product of the same input, whose result meets this one's in a pointwise node.
NodeId partnerOf(const Graph& graph, NodeId product) {
    const Call& call = graph[product].call;
    std::map<NodeId, NodeId> products{{product, product}};  // that each node follows from
    NodeId id = graph.next(product);
    for (int reach = 0; id != NodeId::None && reach < kReach && !isOpaque(graph, id);
         id = graph.next(id), ++reach) {
        const Call& next = graph[id].call;
        if (next.op == call.op && next.target == call.target &&
            isSameTensor(graph, firstMatrixOf(call), firstMatrixOf(next)))
            products[id] = id;
        const Operator* op = operatorOf(next);
        if (familyOf(next) != Family::Pointwise && !(op && op->formula) && !isViewOrPart(graph, id))
            continue;
        for (const NodeId input : graph.inputs(id)) {
            const auto source = products.find(input);
            if (source == products.end()) continue;
            const NodeId known = products.try_emplace(id, source->second).first->second;
            if (known != source->second && (known == product || source->second == product))
                return known == product ? source->second : known;
        }
    }
    return NodeId::None;
}

bool haveOneLayout(const Graph& graph, NodeId first, NodeId second) {
    if (first == NodeId::None || second == NodeId::None) return first == second;
    const TensorMeta *left = graph[first].stated.tensor(), *right = graph[second].stated.tensor();
    return left && right && left->dtype == right->dtype && left->shape == right->shape &&
           left->stride == right->stride && !left->shape.empty() && left->shape.back().constant();
}

}  // namespace

FusionOutcome joinProducts(Rewriter& rewriter, NodeId product) {
    const Graph& graph = rewriter.graph();
    const NodeId partner = partnerOf(graph, product);
    if (partner == NodeId::None)
        return {.reason = "No other product of the same input meets it in a pointwise node."};
    const std::string name = graph[product].name, otherName = graph[partner].name;
    const std::array gemms{lowerProduct(rewriter, product), lowerProduct(rewriter, partner)};
    Call call = graph[gemms[0]].call;
    if (!isPlainGemm(call)) return {.reason = "Only plain products are joined."};
    const GemmOperands first(call), second(graph[gemms[1]].call);
    const TensorMeta* result = graph[gemms[0]].stated.tensor();
    if (!result || result->shape.size() != 2 || call.target != graph[gemms[1]].call.target ||
        call.kwargs != graph[gemms[1]].call.kwargs || !isSameTensor(graph, first.a, second.a) ||
        first.b == NodeId::None || !haveOneLayout(graph, first.b, second.b) ||
        !haveOneLayout(graph, first.bias, second.bias) ||
        (first.bias != NodeId::None &&
         graph[first.bias].stated.tensor()->shape != Sizes{result->shape[1]}))
        return {.reason = fmt::format("Its operands do not lie as those of {} do.", otherName)};
    const std::int64_t columns = result->shape[1].constant().value_or(0);
    for (const NodeId operand : {second.b, second.bias}) {
        if (operand == NodeId::None) continue;
        const auto hoisted = hoistedFor(graph, operand, gemms[0]);
        if (!hoisted)
            return {.reason = fmt::format("The operands of {} come too late.", otherName)};
        for (const NodeId id : *hoisted) rewriter.moveBefore(id, gemms[0]);
    }

    CallInserter inserter(rewriter, gemms[0], graph[gemms[0]].origin);
    const auto both = [&](NodeId left, NodeId right, std::int64_t dimension) {
        return inserter.aten("cat.default",
                             {Argument::list({left, right}), Argument::integer(dimension)});
    };
    call.args.back() = both(first.b, second.b, 1);
    if (first.bias != NodeId::None) call.args[0] = both(first.bias, second.bias, 0);
    const NodeId joined = inserter.call(first.bias != NodeId::None ? "addmm" : "mm", call);
    const NodeId halves =
        inserter.aten("split.Tensor", {joined, Argument::integer(columns), Argument::integer(1)});
    // The copies give each half the strides that it had, should the rest of the graph need it.
    const std::array copies{inserter.aten("clone.default", {inserter.item(halves, 0)}),
                            inserter.aten("clone.default", {inserter.item(halves, 1)})};
    std::vector<NodeId> unused;
    for (NodeId view = second.a; isViewOrPart(graph, view); view = graph.inputs(view)[0])
        unused.insert(unused.begin(), view);
    for (const std::size_t half : {0, 1}) {
        rewriter.replaceUses(gemms.at(half), copies.at(half));
        unused.push_back(gemms.at(half));
    }
    rewriter.eraseUnused(unused);

    const GemmRegion region = regionAfter(graph, joined);
    Traffic cost;
    for (const NodeId copy : copies) {
        if (std::ranges::count(region.nodes, copy) == 0)
            return {.reason = fmt::format("One kernel for it and {} gains nothing. {}", otherName,
                                          region.end)};
        if (std::ranges::count(region.outputs, copy) > 0) cost.outside += bytesOf(graph, copy);
    }
    if (region.saved().total() <= cost.total())
        return {.reason = fmt::format("One kernel for it and {} gains nothing.", otherName)};
    return {.fired = true,
            .reason = fmt::format("{} and {} have one input and meet pointwise, so they become the "
                                  "halves of one product. Its kernel reads both weights in place.",
                                  name, otherName),
            .made = {joined},
            .saved = Traffic() - cost,
            .joined = partner};
}

}  // namespace fxlens
