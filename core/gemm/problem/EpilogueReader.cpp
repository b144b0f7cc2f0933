#include "core/gemm/problem/EpilogueReader.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>
#include <ranges>

#include "core/base/Diagnostic.h"
#include "core/base/Strings.h"
#include "core/ir/Targets.h"
#include "core/ops/Aliases.h"
#include "core/ops/FlexGemm.h"
#include "core/ops/Sizes.h"

namespace fxlens {
namespace {

constexpr std::size_t kMaxInstructions = 20'000;
constexpr std::size_t kMaxCaptures = 16;

/// The reductions that fuse. `max` and `min` do so through the first of their two results.
const std::map<std::string_view, Reduction::Kind>& groupedReductions() {
    using enum Reduction::Kind;
    static const std::map<std::string_view, Reduction::Kind> kinds{
        {"amax", Max}, {"amin", Min}, {"max", Max},     {"min", Min},
        {"mean", Sum}, {"sum", Sum},  {"prod", Product}};
    return kinds;
}

/// The primitive that combines two values, for each Reduction::Kind.
constexpr std::array kCombiners{"add", "maximum", "minimum", "mul"};

std::string_view atenNameOf(const Call& call) {
    const Operator* op = operatorOf(call);
    return op ? withoutPrefix(op->packet, "aten.") : std::string_view();
}

bool callsOneOf(const Call& call, std::initializer_list<std::string_view> packets) {
    return std::ranges::count(packets, atenNameOf(call)) > 0;
}

BoundArguments argumentsOf(const Graph& graph, NodeId id) {
    const auto arguments = BoundArguments::bind(operatorOf(graph[id].call)->schema, graph[id].call);
    if (!arguments) refuseToFuse(graph, id, "its arguments do not fit the operator");
    return *arguments;
}

/// Its strides count places in the tensor's own order of elements.
StridedView positionsOf(const Graph& graph, NodeId id) {
    return rowMajor(concreteShape(graph, id));
}

}  // namespace

bool isPlainView(const Graph& graph, NodeId id) {
    const Operator* op = operatorOf(graph[id].call);
    return op && isView(graph, id) && op->name != "aten.view.dtype";
}

StridedView operandThrough(const Graph& graph, const BodyOperands& operands, NodeId input,
                           const std::vector<NodeId>& route) {
    const NodeId outer = operands.at(input)->node();
    if (outer == NodeId::None) refuseToFuse(graph, input, "it must be a tensor");
    StridedView view = resolveView(graph, outer);
    for (const NodeId id : std::views::reverse(route)) {
        const auto next = isPlainView(graph, id) ? throughView(graph, id, view)
                                                 : broadcastTo(view, concreteShape(graph, id));
        if (!next) refuseToFuse(graph, id, "its view of an operand cannot be followed");
        view = *next;
    }
    return view;
}

EpilogueReader::EpilogueReader(const Graph& graph, const BodyOperands& operands, NodeId gemm,
                               GemmProblem& problem)
    : graph_(graph),
      operands_(operands),
      gemm_(gemm),
      problem_(problem),
      program_(problem.epilogue),
      fromProduct_{gemm} {
    for (NodeId id = gemm; id != NodeId::None; id = graph.next(id))
        if (std::ranges::any_of(graph.inputs(id),
                                [this](NodeId input) { return fromProduct_.contains(input); }))
            fromProduct_.insert(id);
}

void EpilogueReader::addOutput(NodeId id) {
    const StridedView stated = wholeOf(graph_, id);
    if (!isKernelType(stated.dtype))
        refuseToFuse(graph_, id,
                     fmt::format("a {} result is not supported", infoOf(stated.dtype).name));
    NodeId root = id;
    while (isPlainView(graph_, root)) root = graph_.inputs(root)[0];
    if (operands_.contains(root)) refuseToFuse(graph_, id, "a result may not alias an input");

    ColumnGroup value = spreadOf(id);
    // The store rounds anyway.
    const std::string rounding = fmt::format("round_{}", infoOf(stated.dtype).abbreviation);
    for (Id& side : value.sides)
        if (const auto& last = program_.instructions()[side];
            last.primitive && last.primitive->name == rounding)
            side = last.operands[0];
    problem_.outputs.push_back({value, stated.dtype, stated.shape});
}

EpilogueReader::ColumnGroup EpilogueReader::spreadOf(NodeId id) {
    if (const auto known = spreads_.find(id); known != spreads_.end()) return known->second;
    const ColumnGroup value = lowerSpread(id);
    return spreads_[id] = value;
}

EpilogueReader::ColumnGroup EpilogueReader::lowerSpread(NodeId id) {
    const Call& call = graph_[id].call;
    if (id == gemm_) return product();
    if (!fromProduct_.contains(id))
        return elementwise(id, [&](const Place& place) { return captured(place, id, {}); });
    if (call.calls(target::kGetItem)) return item(id);
    if (higherOrderName(call) == "inline_asm_elementwise") return packedFloat4(id);
    if (groupedReductions().contains(atenNameOf(call)) && !callsOneOf(call, {"max", "min"}))
        return reduction(id, id);
    if (callsOneOf(call, {"_softmax", "softmax"})) return softmax(id);

    const NodeId base = graph_.inputs(id)[0];
    if (atenNameOf(call) == "expand")
        return elementwise(id, [&](const Place& place) { return valueAt(place, base, id); });
    if (isPlainView(graph_, id))
        return selection(id, base, throughView(graph_, id, positionsOf(graph_, base)));
    if (atenNameOf(call) == "view" && wholeOf(graph_, base).dtype == DType::UInt8 &&
        wholeOf(graph_, id).dtype == DType::Float4E2M1FnX2)
        return selection(id, base, positionsOf(graph_, id));
    if (const Operator* op = operatorOf(call); !op || !op->formula)
        refuseToFuse(graph_, id,
                     "it is neither a pointwise ATen operator with a formula, nor amax, amin, sum, "
                     "prod, mean or softmax");
    return elementwise(id, [&](const Place& place) { return pointwise(place, id, {}); });
}

EpilogueReader::ColumnGroup EpilogueReader::product() {
    const BoundArguments arguments = argumentsOf(graph_, gemm_);
    return elementwise(gemm_, [&](const Place& place) {
        const Id sum = input({EpilogueInput::Kind::Product, 0, place.side});
        if (!arguments.find("beta")) return sum;
        const Id scaled = program_.apply("mul", {sum, valueAt(place, arguments["alpha"], gemm_)});
        const Id beta = valueAt(place, arguments["beta"], gemm_);
        if (program_.constantOf(beta) == 0.0)
            return scaled;  // PyTorch then ignores NaN in the bias
        const Id bias = program_.apply("mul", {valueAt(place, arguments["self"], gemm_), beta});
        return program_.apply("add", {scaled, bias});
    });
}

EpilogueReader::ColumnGroup EpilogueReader::elementwise(
    NodeId id, const std::function<Id(const Place&)>& lower) {
    const StridedView result = positionsOf(graph_, id);
    if (result.elements() == 0 || problem_.elements() % result.elements() != 0)
        refuseToFuse(graph_, id, "its shape is not that of the product, or of its groups");
    Place place{result.shape, widened(id, 1, problem_.elements() / result.elements()), 0};
    const Id first = lower(place);
    place.side = 1;
    return {{first, place.width == 1 ? lower(place) : first}, place.width};
}

/// `view` must take every element of `base` in order, or the same one from each group of them.
EpilogueReader::ColumnGroup EpilogueReader::selection(NodeId id, NodeId base,
                                                      const std::optional<StridedView>& view) {
    const auto flat = view ? reshaped(*view, {view->elements()}) : std::nullopt;
    const std::int64_t all = positionsOf(graph_, base).elements();
    const std::int64_t group = flat && flat->elements() == 1 ? all : flat ? flat->stride[0] : 0;
    if (!flat || flat->elements() * group != all || flat->offset >= group)
        refuseToFuse(graph_, id,
                     "it rearranges the product, and only neighbouring columns can meet in an "
                     "epilogue; interleave a gate with its values, as in view(m, -1, 2)");
    const ColumnGroup value = spreadOf(base);
    if (group == 1) return value;
    const std::int64_t width = widened(id, value.width, group), column = flat->offset * value.width;
    Id chosen = value.sides.at(column % 2);
    if (width == 2) return {{chosen, chosen}, 2};
    // Another thread holds it, so it goes there as a sum with zeros.
    const Id position = input({EpilogueInput::Kind::Column, static_cast<std::size_t>(width)});
    const Id there =
        program_.apply("eq", {position, program_.constant(static_cast<double>(column & ~1))});
    chosen = program_.apply("select", {there, chosen, program_.constant(0)});
    return reduced(id, Reduction::Kind::Sum, {{chosen, chosen}, 2}, width / 2);
}

EpilogueReader::ColumnGroup EpilogueReader::item(NodeId id) {
    const NodeId parts = graph_.inputs(id)[0];
    const Call& call = graph_[parts].call;
    const auto& args = graph_[id].call.args;
    const std::int64_t index = args.size() == 2 ? args[1].asInteger().value_or(-1) : -1;
    if (callsOneOf(call, {"max", "min"}) && index == 0) return reduction(id, parts);
    if (!callsOneOf(call, {"unbind", "split", "chunk"}) || index < 0)
        refuseToFuse(graph_, parts, "only unbind, split, max and min may give several tensors");
    const BoundArguments arguments = argumentsOf(graph_, parts);
    const NodeId base = graph_.inputs(parts)[0];
    StridedView view = positionsOf(graph_, base);
    const auto dim = wrapDimension(arguments["dim"].asInteger().value_or(0), view.shape.size());
    const std::int64_t count =
        view.elements() / std::max<std::int64_t>(1, positionsOf(graph_, id).elements());
    if (!dim || view.shape.empty() || index >= count || view.shape[*dim] % count != 0)
        refuseToFuse(graph_, parts, "its parts must have one size");
    view.shape[*dim] /= count;
    view.offset = index * view.shape[*dim] * view.stride[*dim];
    return selection(id, base, view);
}

EpilogueReader::ColumnGroup EpilogueReader::reduction(NodeId id, NodeId call) {
    const std::string_view name = atenNameOf(graph_[call].call);
    const Reduction::Kind kind = groupedReductions().at(name);
    const std::int64_t group = groupOf(call, argumentsOf(graph_, call)["dim"]);
    if (!isFloatType(wholeOf(graph_, id).dtype))
        refuseToFuse(graph_, call, "only floats can be reduced");
    ColumnGroup total = reduced(call, kind, spreadOf(graph_.inputs(call)[0]), group);
    if (name == "mean")
        for (Id& side : total.sides)
            side = program_.apply("div", {side, program_.constant(static_cast<double>(group))});
    return total;
}

EpilogueReader::ColumnGroup EpilogueReader::softmax(NodeId id) {
    const std::int64_t group = groupOf(id, argumentsOf(graph_, id)["dim"]);
    ColumnGroup value = spreadOf(graph_.inputs(id)[0]);
    const ColumnGroup largest = reduced(id, Reduction::Kind::Max, value, group);
    for (const std::size_t side : {0, 1})
        value.sides.at(side) = program_.apply(
            "exp", {program_.apply("sub", {value.sides.at(side), largest.sides.at(side)})});
    const ColumnGroup sum = reduced(id, Reduction::Kind::Sum, value, group);
    for (const std::size_t side : {0, 1})
        value.sides.at(side) = program_.apply("div", {value.sides.at(side), sum.sides.at(side)});
    return value;
}

EpilogueReader::ColumnGroup EpilogueReader::packedFloat4(NodeId id) {
    const Call& call = graph_[id].call;
    if (!isFloat4Pack(call))
        refuseToFuse(graph_, id, "the only inline assembly that is known is that of nvfp4_pack");
    return elementwise(id, [&](const Place& place) {
        return program_.apply("pack_e2m1",
                              {valueAt(place, call.args[0], id), valueAt(place, call.args[1], id)});
    });
}

/// How many elements each result of a reduction takes in.
std::int64_t EpilogueReader::groupOf(NodeId id, const Argument& dimensions) {
    const Extents shape = concreteShape(graph_, graph_.inputs(id)[0]);
    const Extents given = dimensions.asInteger() ? Extents{dimensions.asInteger().value_or(0)}
                                                 : dimensions.asIntegers().value_or(Extents());
    std::set<std::size_t> wrapped;
    for (const std::int64_t dimension : given)
        wrapped.insert(wrapDimension(dimension, shape.size()).value_or(shape.size()));
    if (wrapped.empty() || *wrapped.rbegin() + 1 != shape.size() ||
        *wrapped.begin() + wrapped.size() != shape.size())
        refuseToFuse(graph_, id, "only a reduction over the last dimensions, along N, fuses");
    return std::accumulate(shape.end() - std::ssize(wrapped), shape.end(), std::int64_t{1},
                           std::multiplies());
}

EpilogueReader::ColumnGroup EpilogueReader::reduced(NodeId id, Reduction::Kind kind,
                                                    const ColumnGroup& value, std::int64_t group) {
    if (group == 1) return value;
    const std::int64_t width = widened(id, value.width, group);
    Id pair = value.sides[0];
    // Where an element is wider than a pair, each of its pairs has a copy, and all are combined.
    if (value.width == 1) {
        pair = program_.apply(kCombiners.at(indexOf(kind)), {value.sides[0], value.sides[1]});
    } else if (kind == Reduction::Kind::Sum) {
        pair = program_.apply("mul",
                              {pair, program_.constant(2.0 / static_cast<double>(value.width))});
    } else if (kind == Reduction::Kind::Product && value.width > 2) {
        const Id column =
            input({EpilogueInput::Kind::Column, static_cast<std::size_t>(value.width)});
        const Id first = program_.apply("eq", {column, program_.constant(0)});
        pair = program_.apply("select", {first, pair, program_.constant(1)});
    }
    if (width > 2) {
        problem_.reductions.push_back({kind, pair, width});
        pair = input({EpilogueInput::Kind::Reduction, problem_.reductions.size() - 1});
    }
    return {{pair, pair}, width};
}

std::int64_t EpilogueReader::widened(NodeId id, std::int64_t width, std::int64_t group) const {
    const std::int64_t columns = width * group;
    if (columns > kWidestGroup || !std::has_single_bit(static_cast<std::uint64_t>(columns)) ||
        problem_.n % columns != 0)
        refuseToFuse(graph_, id,
                     fmt::format("it combines {} columns, and a group must be a power of two that "
                                 "divides N, up to {}",
                                 columns, kWidestGroup));
    return columns;
}

EpilogueReader::Id EpilogueReader::valueAt(const Place& place, const Argument& argument,
                                           NodeId user, const Route& route) {
    if (program_.instructions().size() > kMaxInstructions)
        refuseToFuse(graph_, user,
                     fmt::format("the epilogue is over {} operations", kMaxInstructions));
    if (const auto number = argument.asNumber()) return program_.constant(*number);
    const NodeId id = argument.node();
    if (id == NodeId::None) refuseToFuse(graph_, user, "an argument is not a number or a tensor");
    if (fromProduct_.contains(id)) {
        const ColumnGroup value = spreadOf(id);
        const StridedView own = positionsOf(graph_, id);
        const std::int64_t copies = value.width / place.width;
        auto seen = broadcastTo(own, place.shape);
        if (seen && copies > 0) seen = reshaped(*seen, {own.elements(), copies});
        if (!seen || copies == 0 || (own.elements() > 1 && seen->stride[0] != 1) ||
            (copies > 1 && seen->stride[1] != 0))
            refuseToFuse(graph_, user, "it spreads a value of the product beyond its own group");
        return value.sides.at(static_cast<std::size_t>(place.side));
    }
    if (!route.empty()) return captured(place, id, route);
    const auto known = capturedValues_.find({id, place});
    if (known != capturedValues_.end()) return known->second;
    const Id value = captured(place, id, route);
    return capturedValues_[{id, place}] = value;
}

/// A node that does not depend on the product: an operand, or a view or function of operands.
EpilogueReader::Id EpilogueReader::captured(const Place& place, NodeId id, Route route) {
    const auto operand = operands_.find(id);
    const Argument given = operand != operands_.end() ? *operand->second : Argument(id);
    if (const auto number = given.asNumber()) return program_.constant(*number);
    if (const auto size = sizeOf(graph_, given); size && size->constant())
        return program_.constant(static_cast<double>(size->constant().value_or(0)));
    if (operand != operands_.end())
        return capture(place, id, operandThrough(graph_, operands_, id, route));
    const bool view = isPlainView(graph_, id);
    if (view || !route.empty()) route.push_back(id);
    return view ? valueAt(place, graph_.inputs(id)[0], id, route) : pointwise(place, id, route);
}

EpilogueReader::Id EpilogueReader::pointwise(const Place& place, NodeId id, const Route& route) {
    Call call = graph_[id].call;
    if (problem_.fastMath && atenNameOf(call) == "gelu")
        call.kwargs = {Argument::keyword("approximate", Argument::string("tanh"))};
    Id value = 0;
    try {
        value = program_.lower(call, [&](NodeId from) { return valueAt(place, from, id, route); });
    } catch (const NotPointwise& error) {
        refuseToFuse(graph_, id, error.what());
    }
    const DType dtype = wholeOf(graph_, id).dtype;
    // Arithmetic stays in fp32. Only a cast that the user wrote rounds.
    const bool cast = callsOneOf(call, {"_to_copy", "to", "prims.convert_element_type"});
    const bool copy = cast || atenNameOf(call) == "clone";
    const bool wholeConstant = program_.constantOf(value) && graph_.inputs(id).empty();
    if (!wholeConstant &&
        !(copy ? isKernelType(dtype) : isFloatType(dtype) || dtype == DType::Bool))
        refuseToFuse(graph_, id, fmt::format("{} arithmetic is not supported", infoOf(dtype).name));
    return cast || dtype == DType::Bool ? program_.roundTo(dtype, value) : value;
}

EpilogueReader::Id EpilogueReader::capture(const Place& place, NodeId operand,
                                           const StridedView& view) {
    if (!isKernelType(view.dtype) || view.dtype == DType::Float4E2M1FnX2)
        refuseToFuse(graph_, operand,
                     fmt::format("a {} operand is not supported", infoOf(view.dtype).name));
    const auto spread = broadcastTo(view, place.shape);
    const auto found = spread ? Capture::of(*spread, problem_, place.width) : std::nullopt;
    if (!found) refuseToFuse(graph_, operand, "it does not broadcast to the shape of the product");
    auto& captures = problem_.captures;
    const auto index =
        static_cast<std::size_t>(std::ranges::find(captures, *found) - captures.begin());
    if (index == kMaxCaptures)
        refuseToFuse(graph_, operand,
                     fmt::format("an epilogue may read {} tensors at most", kMaxCaptures));
    if (index == captures.size()) captures.push_back(*found);
    return input({EpilogueInput::Kind::Capture, index, place.side});
}

EpilogueReader::Id EpilogueReader::input(EpilogueInput source) {
    problem_.inputs.push_back(source);
    return program_.input(problem_.inputs.size() - 1);
}

}  // namespace fxlens
