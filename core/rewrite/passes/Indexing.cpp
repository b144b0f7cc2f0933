#include <fmt/format.h>

#include <utility>

#include "core/ops/meta/Tensors.h"
#include "core/rewrite/passes/BuiltIn.h"
#include "core/rewrite/passes/OpBuilder.h"

/// The rules on index, index_put and scatter.
namespace fxlens {
namespace {

using namespace pattern;
using literal::integer;

const Name kRandperm = "torch.ops.aten.randperm.default";
const Name kUnsafeIndex = "torch.ops.aten._unsafe_index.Tensor";

/// Throws Declined unless the index is a permutation of the rows of x, or a proper part of one.
void requireRowsOfX(const Graph& graph, const Match& match) {
    const TensorMeta x = tensorAt(graph, match["x"]);
    const std::string& name = graph[match["x"].node()].name;
    if (x.shape.empty() || sizeOf(graph, match["count"]) != x.shape[0])
        throw Declined("The randperm is not of as many numbers as " + name + " has rows.");
    if (tensorAt(graph, match.nodes[0]).device != x.device)
        throw Declined("The randperm is on another device than " + name + ".");
    const Argument* end = match.find("end");
    if (end && tensorAt(graph, match.nodes[1]).shape == Sizes{x.shape[0]})
        throw Declined("The slice takes the whole randperm.");
}

/// As PyTorch traces its replacement, a symbolic count is read off x.
void countRowsOfX(const Match& match, Rewriter& rewriter) {
    const NodeId randperm = match.nodes[0];
    const NodeId x = match["x"].node();
    if (match["count"].node() == NodeId::None || !rewriter.graph().precedes(x, randperm)) return;
    OpBuilder builder(rewriter, randperm);
    builder.takeSizesFrom({x});
    Call call = rewriter.graph()[randperm].call;
    call.args[0] = builder.size(builder[x].shape[0]);
    rewriter.setCall(randperm, std::move(call));
}

Outcome indexUnchecked(const Match& match, Rewriter& rewriter) {
    requireRowsOfX(rewriter.graph(), match);
    countRowsOfX(match, rewriter);
    OpBuilder builder(rewriter, match);
    builder.replaceAsTraced(match,
                            {builder.add(kUnsafeIndex, rewriter.graph()[match.anchor].call.args)});
    return fired("A permutation of the rows is never out of bounds.");
}

Outcome addWithoutAtomics(const Match& match, Rewriter& rewriter) {
    const Graph& graph = rewriter.graph();
    requireRowsOfX(graph, match);
    const Sizes added = tensorAt(graph, match["y"]).shape;
    if (added.empty() || sizeOf(graph, match["end"]) != added[0])
        return declined("The slice is not as long as " + graph[match["y"].node()].name + ".");
    countRowsOfX(match, rewriter);
    const Argument indices = graph[match.anchor].call.args[1];
    OpBuilder builder(rewriter, match);
    const NodeId rows = builder.add(kUnsafeIndex, {match["x"], indices});
    const NodeId sum = builder.add(target::kAdd, {rows, match["y"]});
    builder.replaceAsTraced(match, {builder.add(target::kIndexPut, {match["x"], indices, sum})});
    return fired("A permutation names no row twice, so the sum needs no atomics.");
}

Outcome moveIota(const Match& match, Rewriter& rewriter) {
    const Graph& graph = rewriter.graph();
    std::optional<TensorMeta> indexed;
    for (const NodeId user : graph.users(match.anchor)) {
        if (!graph[user].call.calls(target::kIndex) && !graph[user].call.calls(target::kIndexPut))
            return declined(graph[user].name + " does not use it as an index.");
        const TensorMeta result = tensorAt(graph, user);
        if (indexed && indexed->device != result.device)
            return declined("Its users are on several devices.");
        indexed = result;
    }
    if (!indexed || deviceTypeOf(*indexed) == deviceTypeOf(tensorAt(graph, match.anchor)))
        return declined("No user is on another kind of device.");
    OpBuilder::Keywords keywords = match.kwargs;
    for (auto& [name, value] : keywords)
        if (name.text() == "device") value = literal::device(indexed->device);
    OpBuilder builder(rewriter, match);
    builder.replace(match, {builder.add(target::kIota, match.args, keywords)});
    return fired("It only indexes tensors on " + indexed->device.text() + ", so it is made there.");
}

/// The dtype in which `where` picks between two Python numbers for a result of dtype `wanted`.
DType dtypeOfChoice(const Argument& a, const Argument& b, DType wanted) {
    using Kind = Argument::Kind;
    if (a.kind() != Kind::Float && b.kind() != Kind::Float)
        return a.kind() == Kind::Bool && b.kind() == Kind::Bool ? DType::Bool : DType::Int64;
    // PyTorch always takes float32, and so rounds the numbers of a float64 result.
    const auto rounds = [](const Argument& number) {
        const double value = number.asNumber().value_or(0);
        return static_cast<double>(static_cast<float>(value)) != value;
    };
    return wanted == DType::Float64 && (rounds(a) || rounds(b)) ? DType::Float64 : DType::Float32;
}

Outcome scatterByComparing(const Match& match, Rewriter& rewriter) {
    const Graph& graph = rewriter.graph();
    TensorMeta result = tensorAt(graph, match.anchor);
    const TensorMeta index = tensorAt(graph, match["index"]);
    const auto given = match["dim"].asInteger();
    const std::size_t rank = match["shape"].items().size();
    const auto dimension = given && rank > 0 ? wrapDimension(*given, rank) : std::nullopt;
    if (!dimension || result.shape.size() != rank ||
        index.shape != meta::replaced(result.shape, *dimension, 1))
        return declined("The index does not pick exactly one element of each row.");
    if (!match["value"].asNumber() || !match["background"].asNumber())
        return declined("The values are not plain numbers.");

    OpBuilder builder(rewriter, match);
    const Argument& length = match["shape"].items()[*dimension];
    NodeId places = builder.add(target::kIota, {length},
                                {{"start", integer(0)},
                                 {"step", integer(1)},
                                 {"dtype", literal::dtype(DType::Int64)},
                                 {"device", literal::device(index.device)},
                                 {"requires_grad", Argument::boolean(false)}});
    std::vector<Argument> alongDimension(rank, integer(1));
    alongDimension[*dimension] = length;
    if (rank > 1) places = builder.add(target::kView, {places, Argument::list(alongDimension)});
    const NodeId picked = builder.add(target::kExpand, {match["index"], match["shape"]});
    const NodeId mask = builder.add("torch.ops.aten.eq.Tensor", {picked, places});
    const DType wanted = std::exchange(
        result.dtype, dtypeOfChoice(match["value"], match["background"], result.dtype));
    const NodeId chosen =
        builder.add(target::kWhere, {mask, builder.scalarTensor(match["value"], result),
                                     builder.scalarTensor(match["background"], result)});
    builder.replaceAsTraced(match, {builder.cast(chosen, wanted)});
    return fired("Scattering one value a row into a constant is a comparison with the index.");
}

}  // namespace

std::vector<Rule> randpermRules() {
    constexpr int kAny = PatternExpr::kAnyUsers;
    const Pattern zero = constant(integer(0));
    const Pattern whole = call(kRandperm, {capture("count")}, kAny);
    const Pattern part = call(
        target::kSlice, {call(kRandperm, {capture("count")}), zero, zero, capture("end")}, kAny);
    return {builtInRule("randperm_index_add",
                        call(target::kIndexPut, {capture("x"), sequence({part}), capture("y"),
                                                 constant(Argument::boolean(true))}),
                        addWithoutAtomics),
            builtInRule("randperm_index_full",
                        call(target::kIndex, {capture("x"), sequence({whole})}), indexUnchecked),
            builtInRule("randperm_index", call(target::kIndex, {capture("x"), sequence({part})}),
                        indexUnchecked)};
}

Rule fixIotaDevice() {
    return builtInRule("fix_iota_device", anyCallOf({target::kIota}), moveIota);
}

Rule scatterUponConstTensor() {
    const Pattern full = call(target::kFull, {capture("shape"), capture("background")});
    return builtInRule("scatter_upon_const_tensor",
                       call("torch.ops.aten.scatter.value",
                            {full, capture("dim"), capture("index"), capture("value")}),
                       scatterByComparing);
}

}  // namespace fxlens
