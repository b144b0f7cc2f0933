#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "core/base/Strings.h"
#include "core/ops/meta/DTypes.h"
#include "core/ops/meta/Tensors.h"
#include "core/rewrite/passes/BuiltIn.h"
#include "core/rewrite/passes/OpBuilder.h"

/// s(x) - max s(x) becomes s(x - max x), where s scales: a fused kernel that computes s(x) twice
/// may get two roundings of it, and so a difference above zero.
namespace fxlens {
namespace {

using namespace pattern;
using literal::integer;

const Name kAnyDims = "torch.ops.aten.any.dims";

NodeId onlyUser(const Graph& graph, NodeId id) {
    return graph.users(id).size() == 1 ? graph.users(id)[0] : NodeId::None;
}

/// Whether this rule has written the subtraction, which it would otherwise expand for ever.
bool isOwnWork(const Graph& graph, NodeId subtraction) {
    const auto picksByFiniteness = [&](NodeId id) {
        for (const Name step : {target::kWhere, target::kNot}) {
            if (id == NodeId::None || !graph[id].call.calls(step) || graph.inputs(id).empty())
                return false;
            id = graph.inputs(id)[0];
        }
        return graph[id].call.calls(kAnyDims);
    };
    const NodeId user = onlyUser(graph, subtraction);
    return user != NodeId::None &&
           (picksByFiniteness(user) || picksByFiniteness(onlyUser(graph, user)));
}

bool isConstantAlongRows(const Graph& graph, const Match& match) {
    const Argument& factor = match["factor"];
    if (factor.node() == NodeId::None) return factor.asNumber().has_value();
    if (const Sym* size = graph[factor.node()].stated.scalar()) return !contains(size->text(), "-");
    const Sizes shape = tensorAt(graph, factor).shape;
    const std::size_t rank = tensorAt(graph, match["x"]).shape.size();
    const auto dimensions = match["dim"].asIntegers();
    if (shape.size() > rank || !dimensions) return false;
    const Sizes padded = meta::operator+(Sizes(rank - shape.size(), 1), shape);
    // No dimension stands for all.
    if (dimensions->empty()) return meta::is(meta::product(shape), 1);
    return std::ranges::all_of(*dimensions, [&](std::int64_t dimension) {
        const auto at = wrapDimension(dimension, rank);
        return rank > 0 && at && meta::is(padded[*at], 1);
    });
}

/// The sign of the factor, and its magnitude.
std::pair<Argument, Argument> splitSign(OpBuilder& builder, const Argument& factor, NodeId x) {
    if (const auto number = factor.asNumber()) {
        if (*number >= 0) return {integer(1), factor};
        const auto whole = factor.asInteger();
        const bool exact = whole && *whole != std::numeric_limits<std::int64_t>::min();
        return {integer(-1), exact ? integer(-*whole) : Argument::real(-*number)};
    }
    if (builder.graph()[factor.node()].stated.scalar()) return {integer(1), factor};
    const TensorMeta like = builder[x];
    const NodeId one = builder.add("torch.ops.aten.scalar_tensor.default", {integer(1)},
                                   {{"dtype", literal::dtype(like.dtype)},
                                    {"device", literal::device(like.device)},
                                    {"pin_memory", Argument::boolean(false)}});
    const NodeId positive = builder.add("torch.ops.aten.ge.Scalar", {factor, integer(0)});
    const NodeId sign =
        builder.add(target::kWhere, {positive, one, builder.add(target::kNeg, {one})});
    return {sign, builder.add(target::kMul, {sign, factor})};
}

NodeId rowsAreFinite(OpBuilder& builder, NodeId x, const Argument& dimensions) {
    const NodeId magnitude = builder.add("torch.ops.aten.abs.default", {x});
    const NodeId bounded =
        builder.add("torch.ops.aten.ne.Scalar",
                    {magnitude, Argument::real(std::numeric_limits<double>::infinity())});
    const NodeId number = builder.add("torch.ops.aten.eq.Tensor", {x, x});
    const NodeId wrong = builder.add(target::kNot, {builder.add(target::kMul, {number, bounded})});
    return builder.add(target::kNot,
                       {builder.add(kAnyDims, {wrong, dimensions, Argument::boolean(true)})});
}

Outcome scaleLast(const Match& match, Rewriter& rewriter) {
    const Graph& graph = rewriter.graph();
    if (isOwnWork(graph, match.anchor)) return declined("This rule has written it.");
    if (hasAlpha(graph[match.anchor].call)) return declined("The subtraction has an alpha.");
    if (match["x"].node() == NodeId::None || !meta::isFloat(tensorAt(graph, match.anchor).dtype))
        return declined("It does not scale a tensor to floats.");
    if (!isConstantAlongRows(graph, match))
        return declined("The factor is not known to be the same along the reduced dimension.");

    OpBuilder builder(rewriter, match);
    const Name scale = graph[match.nodes[0]].call.target;
    NodeId x = match["x"].node();
    NodeId scaled = builder.add(scale, {x, match["factor"]});
    if (match.find("dtype")) {
        const DType dtype = builder[match.nodes[1]].dtype;
        scaled = builder.cast(scaled, dtype);
        x = builder.cast(x, dtype);
    }
    const auto lessMaximum = [&](NodeId values) {
        return builder.add(
            target::kSub,
            {values, builder.add(target::kAmax, {values, match["dim"], match["keepdim"]})});
    };
    const auto [sign, magnitude] = splitSign(builder, match["factor"], x);
    const NodeId stable =
        builder.add(scale, {lessMaximum(builder.add(target::kMul, {x, sign})), magnitude});
    const NodeId plain = lessMaximum(scaled);
    const NodeId finite = rowsAreFinite(builder, scaled, match["dim"]);
    builder.replaceAsTraced(match, {builder.add(target::kWhere, {finite, stable, plain})});
    return fired("Scaling after the maximum is taken off keeps every finite row at or below 0.");
}

Rule ruleFor(Name scale, bool factorFirst, bool withCast) {
    constexpr int kAny = PatternExpr::kAnyUsers;
    std::vector<Pattern> operands{capture("x"), capture("factor")};
    if (factorFirst) std::ranges::reverse(operands);
    Pattern scaled = call(scale, std::move(operands), kAny);
    if (withCast) scaled = call(target::kConvert, {scaled, capture("dtype")}, kAny);
    const Pattern maximum = call(target::kAmax, {scaled, capture("dim"), capture("keepdim")});
    return builtInRule(fmt::format("{}_softmax{}{}", scale == target::kMul ? "mul" : "div",
                                   factorFirst ? "_reversed" : "", withCast ? "_cast" : ""),
                       call(target::kSub, {scaled, maximum}), scaleLast);
}

}  // namespace

std::vector<Rule> scaledSoftmaxRules() {
    return {ruleFor(target::kMul, false, false), ruleFor(target::kMul, false, true),
            ruleFor(target::kMul, true, false),  ruleFor(target::kMul, true, true),
            ruleFor(target::kDiv, false, false), ruleFor(target::kDiv, false, true)};
}

}  // namespace fxlens
