#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/base/Strings.h"
#include "core/gemm/fusion/FusionRules.h"
#include "core/gemm/fusion/GemmRegion.h"
#include "core/gemm/fusion/GraphEdits.h"
#include "core/gemm/fusion/Lowering.h"
#include "core/gemm/problem/StridedView.h"
#include "core/ops/Aliases.h"
#include "core/ops/FlexGemm.h"
#include "core/ops/Operator.h"
#include "core/ops/Scaling.h"

namespace fxlens {
namespace {

constexpr int kReach = 200;

/// Tells whether two nodes are computed alike from the same tensors. Each fp8 layer quantizes its
/// input for itself, and an inference graph keeps all those copies.
class SameValues {
public:
    explicit SameValues(const Graph& graph) : graph_(graph) {}

    bool operator()(NodeId first, NodeId second) {
        if (first == NodeId::None || second == NodeId::None) return false;
        if (first == second) return true;
        const auto [known, isNew] = pairs_.try_emplace({first, second}, false);
        if (isNew && pairs_.size() <= kReach) known->second = compare(first, second);
        return known->second;
    }

    bool operator()(const Call& first, Call second) {
        std::vector<NodeId> inputs;
        first.forEachNode([&](NodeId id) { inputs.push_back(id); });
        std::size_t next = 0;
        second.mapNodes([&](NodeId id) {
            const NodeId other = next < inputs.size() ? inputs[next++] : NodeId::None;
            return (*this)(other, id) ? other : id;
        });
        return first == second;
    }

    /// The second of each two that were found to be the same, in program order.
    std::vector<NodeId> copies() const {
        std::vector<NodeId> found;
        for (const auto& [pair, same] : pairs_)
            if (same && std::ranges::count(found, pair.second) == 0) found.push_back(pair.second);
        std::ranges::sort(found, [&](NodeId a, NodeId b) { return graph_.precedes(a, b); });
        return found;
    }

private:
    bool compare(NodeId first, NodeId second) {
        const Call &call = graph_[first].call, &other = graph_[second].call;
        const TensorMeta *left = graph_[first].stated.tensor(),
                         *right = graph_[second].stated.tensor();
        if (!left || !right || call.target != other.target || left->shape != right->shape)
            return false;
        if (packetOf(call) == "aten.view" || packetOf(call) == "aten.reshape")
            return left->dtype == right->dtype &&
                   (*this)(call.args.at(0).node(), other.args.at(0).node());
        if (isViewOrPart(graph_, first)) return (*this)(call, other);
        const Operator* op = operatorOf(call);
        if (!op || (!op->formula && op->family != Family::Reduction) || op->is(trait::kRandom))
            return false;
        const auto isKept = [&](NodeId id) { return writersOf(graph_, id).empty(); };
        return (*this)(call, other) && isKept(first) && isKept(second) &&
               std::ranges::all_of(graph_.inputs(first), isKept);
    }

    const Graph& graph_;
    std::map<std::pair<NodeId, NodeId>, bool> pairs_;
};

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
            SameValues(graph)(firstMatrixOf(call), firstMatrixOf(next)))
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
    if (first == NodeId::None || second == NodeId::None) return false;
    const TensorMeta *left = graph[first].stated.tensor(), *right = graph[second].stated.tensor();
    return left && right && left->dtype == right->dtype && left->shape == right->shape &&
           left->stride == right->stride;
}

/// Of _scaled_mm's arguments.
constexpr std::size_t kScaleA = 2, kScaleB = 3, kScaledBias = 4;

bool isScaled(const Call& gemm) {
    return packetOf(gemm) == "aten._scaled_mm" && gemm.args.size() > kScaleB;
}

/// The places of the arguments that go along N: B, its scales, and a bias.
std::vector<std::size_t> placesAlongN(const Call& gemm) {
    if (GemmOperands(gemm).bias != NodeId::None) return {2, 0};
    if (!isScaled(gemm)) return {1};
    if (gemm.args.size() > kScaledBias && !gemm.args[kScaledBias].isNone())
        return {1, kScaleB, kScaledBias};
    return {1, kScaleB};
}

/// Whether two of this argument, side by side, serve twice the columns.
bool spansColumns(const Graph& graph, const Call& gemm, std::size_t place, std::int64_t columns) {
    const NodeId id = gemm.args[place].node();
    const Sizes& shape = graph[id].stated.tensor()->shape;
    if (isScaled(gemm) && place == kScaleB)
        return elementsOf(graph, id) == 1
                   ? elementsOf(graph, gemm.args[kScaleA].node()) == 1
                   : shape.size() == 2 &&
                         (shape[1] == columns || shape[1] * kScaleBlock == columns);
    return id == GemmOperands(gemm).b ? !shape.empty() && shape.back() == columns
                                      : shape == Sizes{columns};
}

/// A `cat` along the last dimension. With `keepsLayout` it is column-major if they are.
NodeId sideBySide(const Graph& graph, CallInserter& inserter, std::array<NodeId, 2> both,
                  bool keepsLayout) {
    const TensorMeta like = *graph[both[0]].stated.tensor();
    const std::int64_t last = std::ssize(like.shape) - 1;
    const bool turns = keepsLayout && last > 0 && like.stride && like.stride->back() != 1;
    const auto turned = [&](NodeId id) {
        return turns ? inserter.aten("permute.default",
                                     {id, integers(last == 1 ? Extents{1, 0} : Extents{0, 2, 1})})
                     : id;
    };
    return turned(inserter.aten("cat.default", {Argument::list({turned(both[0]), turned(both[1])}),
                                                Argument::integer(turns ? last - 1 : last)}));
}

/// The weights differ in their one scale, so the joined product has scales for rows and columns.
void spreadScales(CallInserter& inserter, Call& first, Call& second, const Sizes& result) {
    const auto spread = [&](Argument& scale, const Sym& rows, const Sym& columns) {
        scale = inserter.aten("expand.default",
                              {inserter.reshape(scale.node(), {1, 1}),
                               Argument::list({inserter.size(rows), inserter.size(columns)})});
    };
    spread(first.args[kScaleA], result[0], 1);
    first.args[kScaleA] = inserter.aten("clone.default", {first.args[kScaleA]});
    for (Call* call : {&first, &second}) spread(call->args[kScaleB], 1, result[1]);
}

}  // namespace

FusionOutcome joinProducts(Rewriter& rewriter, NodeId product) {
    const Graph& graph = rewriter.graph();
    const NodeId partner = partnerOf(graph, product);
    if (partner == NodeId::None)
        return {.reason = "No other product of the same input meets it in a pointwise node."};
    const std::string name = graph[product].name, otherName = graph[partner].name;
    const std::array gemms{lowerProduct(rewriter, product), lowerProduct(rewriter, partner)};
    Call call = graph[gemms[0]].call, other = graph[gemms[1]].call, rest = other;
    const TensorMeta* stated = graph[gemms[0]].stated.tensor();
    const Sizes result = stated ? stated->shape : Sizes();
    const std::int64_t columns = result.size() == 2 ? result[1].constant().value_or(0) : 0;
    const std::vector<std::size_t> places = placesAlongN(call);
    bool fits = columns > 0 && call.args.size() > 1 && call.args.size() == other.args.size();
    for (const std::size_t place : places) {
        fits = fits && haveOneLayout(graph, call.args[place].node(), other.args[place].node()) &&
               spansColumns(graph, call, place, columns);
        if (fits) rest.args[place] = call.args[place];
    }
    SameValues same(graph);
    if (!fits || !same(call, rest))
        return {.reason = fmt::format("Its operands do not lie as those of {} do.", otherName)};
    for (const std::size_t place : places) {
        const auto hoisted = hoistedFor(graph, other.args[place].node(), gemms[0]);
        if (!hoisted)
            return {.reason = fmt::format("The operands of {} come too late.", otherName)};
        for (const NodeId id : *hoisted) rewriter.moveBefore(id, gemms[0]);
    }

    CallInserter inserter(rewriter, gemms[0], graph[gemms[0]].origin);
    if (isScaled(call) && elementsOf(graph, call.args[kScaleB].node()) == 1)
        spreadScales(inserter, call, other, result);
    for (const std::size_t place : places)
        call.args[place] =
            sideBySide(graph, inserter, {call.args[place].node(), other.args[place].node()},
                       !isPlainGemm(call));
    const NodeId joined = inserter.call(std::string(withoutPrefix(packetOf(call), "aten.")), call);
    const NodeId halves =
        inserter.aten("split.Tensor", {joined, Argument::integer(columns), Argument::integer(1)});
    // The copies give each half the strides that it had, should the rest of the graph need it.
    const std::array copies{inserter.aten("clone.default", {inserter.item(halves, 0)}),
                            inserter.aten("clone.default", {inserter.item(halves, 1)})};
    std::vector<NodeId> unused = same.copies();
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
