#include "core/gemm/problem/EpilogueReader.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <ranges>

#include "core/base/Diagnostic.h"
#include "core/base/Strings.h"
#include "core/ir/Targets.h"
#include "core/ops/FlexGemm.h"
#include "core/ops/Scaling.h"
#include "core/ops/Sizes.h"

namespace fxlens {
namespace {

constexpr std::size_t kMaxInstructions = 20'000;
constexpr std::size_t kMaxCaptures = 16;
constexpr std::int64_t kMaxSectionsOfValue = 16;
constexpr std::string_view kUnknown =
    "it is neither a pointwise ATen operator with a formula, nor a view, reduction, gather or copy "
    "that kernels have";

/// Each run of `length` elements, `count` times over.
std::optional<StridedView> withRowsRepeated(const StridedView& view, std::int64_t length,
                                            std::int64_t count) {
    Extents shape = view.shape, row;
    std::int64_t taken = 1;
    for (; !shape.empty() && length % (taken * shape.back()) == 0; shape.pop_back()) {
        taken *= shape.back();
        row.insert(row.begin(), shape.back());
    }
    if (!shape.empty()) shape.back() /= length / taken;
    const std::size_t repeated = shape.size();
    shape.insert(shape.end(), {1, length / taken});
    shape.insert(shape.end(), row.begin(), row.end());
    const auto rows = reshaped(view, shape);
    shape[repeated] = count;
    return rows ? broadcastTo(*rows, shape) : std::nullopt;
}

}  // namespace

bool isPlainView(const Graph& graph, NodeId id) {
    const Operator* op = operatorOf(graph[id].call);
    return (op ? op->name != "aten.view.dtype" : graph[id].call.calls(target::kGetItem)) &&
           viewedTensor(graph, id) != NodeId::None;
}

bool isCat(const Call& call) { return call.calls("torch.ops.aten.cat.default"); }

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

std::string_view EpilogueReader::atenNameOf(const Call& call) {
    const Operator* op = operatorOf(call);
    return op ? withoutPrefix(op->packet, "aten.") : std::string_view();
}

bool EpilogueReader::callsOneOf(const Call& call, std::initializer_list<std::string_view> packets) {
    return std::ranges::count(packets, atenNameOf(call)) > 0;
}

BoundArguments EpilogueReader::argumentsOf(NodeId id) const {
    const Call& call = graph_[id].call;
    const auto arguments = BoundArguments::bind(operatorOf(call)->schema, call);
    if (!arguments) refuseToFuse(graph_, id, "its arguments do not fit the operator");
    return *arguments;
}

std::int64_t EpilogueReader::sectionWidth() const {
    return problem_.sections > 1 ? problem_.sectionWidth : problem_.n;
}

std::size_t EpilogueReader::productSections() const {
    return static_cast<std::size_t>(problem_.sections * problem_.parts());
}

StridedView EpilogueReader::positionsOf(NodeId id, const Order& order) const {
    return positionsIn(concreteShape(graph_, id), order);
}

std::int64_t EpilogueReader::rowLength(const Spread& value) const {
    return problem_.n / problem_.sections * std::ssize(value.sides) / 2 / value.width;
}

EpilogueReader::Spread EpilogueReader::mapped(Spread value, const std::function<Id(Id)>& function) {
    for (std::size_t i = 0; i < value.sides.size(); i += 2) {
        const bool alike = value.sides[i] == value.sides[i + 1];
        value.sides[i] = function(value.sides[i]);
        value.sides[i + 1] = alike ? value.sides[i] : function(value.sides[i + 1]);
    }
    return value;
}

StridedView EpilogueReader::positionsIn(Extents shape, const Order& order) {
    StridedView view = rowMajor(std::move(shape));
    std::int64_t stride = 1;
    for (const std::size_t dimension : std::views::reverse(order)) {
        view.stride.at(dimension) = stride;
        stride *= view.shape[dimension];
    }
    return view;
}

void EpilogueReader::addOutput(NodeId id) {
    const StridedView stated = wholeOf(graph_, id);
    if (!isKernelType(stated.dtype) || stated.dtype == DType::Int64)
        refuseToFuse(graph_, id,
                     fmt::format("a {} result is not supported", infoOf(stated.dtype).name));
    NodeId root = id;
    while (isPlainView(graph_, root)) root = viewedTensor(graph_, root);
    if (operands_.contains(root)) refuseToFuse(graph_, id, "a result may not alias an input");

    const Spread& value = spreadOf(id);
    GemmProblem::Output output{{value.sides, value.width},
                               stated.dtype,
                               stated.shape,
                               positionsOf(id, value.order).stride,
                               value.repeats,
                               value.period,
                               value.height,
                               stated.dtype,
                               value.reorderings,
                               value.padded,
                               id};
    const auto sections = static_cast<std::int64_t>(value.sections());
    if (problem_.sections == 1 && sections > 1) {
        output.copies = sections;
        if (output.period == 0) output.period = problem_.n;
    } else if (sections == 1 && problem_.sections > 1 && value.width == sectionWidth()) {
        output.value.width *= problem_.sections;
    } else if (sections != problem_.sections) {
        refuseToFuse(graph_, id, "a result must have whole heads, or one element for each");
    }
    if (output.copies == 1 && output.value.width == problem_.n)
        output.value.width = std::max(problem_.n, tileWidthFor(problem_.n));
    output.late = true;  // until withPasses has decided, so that it narrows no choice of tiles
    prepareStore(output);
    problem_.outputs.push_back(std::move(output));
}

const EpilogueReader::Spread& EpilogueReader::spreadOf(NodeId id) {
    if (const auto known = spreads_.find(id); known != spreads_.end()) return known->second;
    Spread value = lowerSpread(id);
    return spreads_[id] = std::move(value);
}

const EpilogueReader::Spread& EpilogueReader::operandOf(NodeId id, NodeId user) {
    const Spread& value = spreadOf(id);
    if (value.period != 0 || !value.reorderings.empty())
        refuseToFuse(graph_, user,
                     fmt::format("{} is {}, and then can only be cast and stored", graph_[id].name,
                                 value.repeats > 1   ? "a repeated head"
                                 : value.period != 0 ? "stacked"
                                                     : "a copy in another order"));
    return value;
}

EpilogueReader::Spread EpilogueReader::lowerSpread(NodeId id) {
    const Call& call = graph_[id].call;
    if (id == gemm_) return product();
    if (!fromProduct_.contains(id))
        return elementwise(id, [&](const Place& place) { return captured(place, id, {}); });
    if (atenNameOf(call) == "expand") return expansion(id);
    if (isPlainView(graph_, id)) {
        const NodeId base = viewedTensor(graph_, id);
        return viewed(id, base, throughView(graph_, id, positionsOf(base, spreadOf(base).order)));
    }
    const NodeId first = graph_.inputs(id)[0];
    if (call.calls(target::kGetItem)) {
        if (!reduces(graph_[first].call)) refuseToFuse(graph_, first, kUnknown);
        return reduction(id, first);
    }
    if (reduces(call)) return reduction(id, id);
    if (callsOneOf(call, {"gather"})) return gathered(id);
    if (callsOneOf(call, {"cat", "stack"})) return concatenation(id);
    if (callsOneOf(call, {"clone", "contiguous"})) return cloned(id);
    if (callsOneOf(call, {"constant_pad_nd", "slice_scatter"})) return padded(id);
    if (converts(call) && fromProduct_.contains(first))
        return mapped(spreadOf(first), [&](Id side) { return converted(id, side); });
    if (const Operator* op = operatorOf(call);
        op ? !op->formula && op->family != Family::Pointwise && atenNameOf(call) != "copy"
           : !isInlineAssembly(call))
        refuseToFuse(graph_, id, kUnknown);
    return elementwise(id, [&](const Place& place) { return pointwise(place, id, {}); });
}

EpilogueReader::Spread EpilogueReader::product() {
    const BoundArguments arguments = argumentsOf(gemm_);
    return elementwise(gemm_, [&](const Place& place) {
        const bool inParts = problem_.parts() > 1;
        const Id sum = problem_.addInput({EpilogueInput::Kind::Product, inParts ? place.section : 0,
                                          place.side, inParts ? 0 : place.section});
        if (!problem_.scales.empty()) return scaled(place, sum, arguments);
        if (!arguments.find("beta")) return sum;
        const Id scaled = program_.apply("mul", {sum, valueAt(place, arguments["alpha"], gemm_)});
        const Id beta = valueAt(place, arguments["beta"], gemm_);
        if (program_.constantOf(beta) == 0.0)
            return scaled;  // PyTorch then ignores NaN in the bias
        const Id bias = program_.apply("mul", {valueAt(place, arguments["self"], gemm_), beta});
        return program_.apply("add", {scaled, bias});
    });
}

/// What _scaled_mm makes of the main loop's sum.
EpilogueReader::Id EpilogueReader::scaled(const Place& place, Id sum,
                                          const BoundArguments& arguments) {
    const auto scales = scalesIn([&](const char* name) { return arguments[name]; });
    if (scales && !problem_.hasBlockScales())
        sum = program_.apply("mul",
                             {sum, program_.apply("mul", {valueAt(place, scales->at(0), gemm_),
                                                          valueAt(place, scales->at(1), gemm_)})});
    if (!arguments["bias"].isNone())
        sum = program_.apply("add", {sum, valueAt(place, arguments["bias"], gemm_)});
    const DType dtype = wholeOf(graph_, gemm_).dtype;
    return isFloatType(dtype) ? sum : program_.roundTo(dtype, sum);
}

/// A pointwise node lies as its largest operand from the product does, or spreads that further.
EpilogueReader::Place EpilogueReader::placeOf(NodeId id) {
    const StridedView result = rowMajor(concreteShape(graph_, id));
    Place place{result.shape, Order(result.shape.size()), 1, 1, productSections(), 0, 0};
    std::iota(place.order.begin(), place.order.end(), 0);
    std::int64_t largest = 0;
    NodeId model = NodeId::None;
    for (const NodeId input : graph_.inputs(id)) {
        if (!fromProduct_.contains(input) || !graph_[input].stated.tensor()) continue;
        const Spread& value = operandOf(input, id);
        const std::int64_t elements = rowMajor(concreteShape(graph_, input)).elements();
        if (elements <= largest || value.order.size() > place.order.size()) continue;
        largest = elements;
        model = input;
        place.height = value.height;
        place.width = value.width;
        place.sections = value.sections();
        const std::size_t added = place.order.size() - value.order.size();
        std::iota(place.order.begin(), place.order.end(), 0);
        for (std::size_t i = 0; i < value.order.size(); ++i)
            place.order[added + i] = added + value.order[i];
    }
    const std::int64_t all = problem_.elements() * problem_.parts(), count = result.elements();
    if (count == 0 || (largest == 0 ? all % count : count % largest) != 0)
        refuseToFuse(graph_, id, "its shape is not that of the product, or of its groups");
    if (largest == 0) {
        place.width = widened(id, 1, all / count);
        return place;
    }
    // A dimension that grows is one along M if whole rows lie inside it.
    const Extents from = concreteShape(graph_, model);
    std::int64_t growth = 1, inside = 1;
    for (const std::size_t dimension : std::views::reverse(place.order)) {
        const std::size_t back = place.shape.size() - dimension, size = from.size();
        const std::int64_t grown =
            back > size || from[size - back] == 1 ? place.shape[dimension] : 1;
        const bool alongM = inside >= rowLength(spreadOf(model)) * growth &&
                            (inside > 1 || place.width == 1) && place.height % grown == 0;
        if (alongM)
            place.height /= grown;
        else
            growth *= grown;
        inside *= place.shape[dimension];
    }
    const std::int64_t narrowing = std::gcd(growth, place.width);
    if (growth / narrowing > kMaxSectionsOfValue)
        refuseToFuse(graph_, id, "it spreads a value of the product beyond its own group");
    place.width /= narrowing;
    place.sections *= static_cast<std::size_t>(growth / narrowing);
    return place;
}

EpilogueReader::Spread EpilogueReader::elementwise(NodeId id,
                                                   const std::function<Id(const Place&)>& lower) {
    Place place = placeOf(id);
    Spread value{{{}, place.width}, place.order, place.height};
    for (; place.section < place.sections; ++place.section)
        std::ranges::copy(pairAt(place, lower), std::back_inserter(value.sides));
    return value;
}

ColumnPair EpilogueReader::pairAt(Place place, const std::function<Id(const Place&)>& lower) {
    const Id first = lower(place);
    place.side = 1;
    return {first, place.width % 2 == 1 ? lower(place) : first};
}

EpilogueReader::Id EpilogueReader::valueAt(const Place& place, const Argument& argument,
                                           NodeId user, const Route& route) {
    if (program_.instructions().size() > kMaxInstructions)
        refuseToFuse(graph_, user,
                     fmt::format("the epilogue is over {} operations", kMaxInstructions));
    if (const auto number = argument.asNumber()) return program_.constant(*number);
    const NodeId id = argument.node();
    if (id == NodeId::None) refuseToFuse(graph_, user, "an argument is not a number or a tensor");
    if (fromProduct_.contains(id)) return spreadAt(place, id, user);
    if (!route.empty()) return captured(place, id, route);
    const auto known = capturedValues_.find({id, place});
    if (known != capturedValues_.end()) return known->second;
    const Id value = captured(place, id, route);
    return capturedValues_[{id, place}] = value;
}

/// Each element of the node must be broadcast over just the block that it stands for.
EpilogueReader::Id EpilogueReader::spreadAt(const Place& place, NodeId id, NodeId user) {
    const Spread& value = operandOf(id, user);
    const StridedView own = positionsOf(id, value.order);
    const bool ofWholeHead = value.sections() == 1 && value.width == sectionWidth();
    auto seen = broadcastTo(own, place.shape);
    const std::int64_t copies = seen ? seen->elements() / own.elements() : 0;
    const std::int64_t length = rowLength(value), down = value.height / place.height;
    if (seen && down > 0)
        seen = reshaped(permuted(*seen, place.order),
                        {own.elements() / length, down, length, copies / down});
    if (seen) seen = broadcastTo(*seen, seen->shape);  // a size of 1 gets the stride 0
    if (!seen || (value.sections() != place.sections && !ofWholeHead) ||
        value.width % place.width != 0 || value.height % place.height != 0 ||
        seen->stride != Extents{own.elements() > length ? length : 0, 0, length > 1 ? 1 : 0, 0})
        refuseToFuse(graph_, user, "it spreads a value of the product beyond its own group");
    return value.sides.at((ofWholeHead ? 0 : 2 * place.section) +
                          static_cast<std::size_t>(place.side));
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
    return view ? valueAt(place, viewedTensor(graph_, id), id, route) : pointwise(place, id, route);
}

EpilogueReader::Id EpilogueReader::pointwise(const Place& place, NodeId id, const Route& route) {
    Call call = graph_[id].call;
    if (isInlineAssembly(call)) return assembled(place, id, route);
    if (!operatorOf(call)) refuseToFuse(graph_, id, kUnknown);
    if (converts(call) && !graph_.inputs(id).empty())
        return converted(id, valueAt(place, graph_.inputs(id)[0], id, route));
    const DType dtype = wholeOf(graph_, id).dtype;
    if (const NodeId source = argumentsOf(id)["src"].node(); atenNameOf(call) == "copy" &&
                                                             source != NodeId::None &&
                                                             wholeOf(graph_, source).dtype == dtype)
        return valueAt(place, source, id, route);
    if (const auto whole = integerOperation(place, id, route)) return *whole;

    if (problem_.fastMath && atenNameOf(call) == "gelu")
        call.kwargs = {Argument::keyword("approximate", Argument::string("tanh"))};
    Id value = 0;
    try {
        value = program_.lower(
            call, [&](NodeId from) { return asFloat(valueAt(place, from, id, route)); });
    } catch (const NotPointwise& error) {
        refuseToFuse(graph_, id, error.what());
    }
    if (!program_.constantOf(value) && !isFloatType(dtype) && dtype != DType::Bool &&
        atenNameOf(call) != "clone")
        refuseToFuse(graph_, id, fmt::format("{} arithmetic is not supported", infoOf(dtype).name));
    // Arithmetic stays in fp32. Only a cast that the user wrote rounds.
    return dtype == DType::Bool ? program_.roundTo(dtype, value) : value;
}

/// What one section of `place` reads of a tensor of its shape, as a tensor over all of N.
std::optional<StridedView> EpilogueReader::sectionAt(const Place& place, StridedView spread) const {
    const auto sections = static_cast<std::int64_t>(place.sections);
    if (sections == problem_.sections) return spread;
    const std::int64_t heads = problem_.n / (problem_.sections * sectionWidth());
    const std::int64_t length = sectionWidth() / place.width, row = heads * sections * length;
    // The dimensions that make up M stay apart, since the tensor may repeat along one of them.
    Extents shape = spread.shape;
    std::int64_t taken = 1;
    for (; taken < row && !shape.empty(); shape.pop_back()) taken *= shape.back();
    shape.insert(shape.end(), {taken / row, heads, sections, length});
    auto view = reshaped(spread, shape);
    if (!view) return std::nullopt;
    view->offset += static_cast<std::int64_t>(place.section) * view->stride.end()[-2];
    view->shape.end()[-2] = problem_.sections;
    view->stride.end()[-2] = 0;
    return view;
}

EpilogueReader::Id EpilogueReader::capture(const Place& place, NodeId operand,
                                           const StridedView& view) {
    if (!isKernelType(view.dtype) || view.dtype == DType::Float4E2M1FnX2)
        refuseToFuse(graph_, operand,
                     fmt::format("a {} operand is not supported", infoOf(view.dtype).name));
    auto spread = broadcastTo(view, place.shape);
    if (spread) spread = sectionAt(place, permuted(*spread, place.order));
    if (spread && place.height > 1)
        spread = withRowsRepeated(*spread, problem_.n / place.width, place.height);
    const auto found = spread ? Capture::of(*spread, problem_, place.width) : std::nullopt;
    if (!found) refuseToFuse(graph_, operand, "it does not broadcast to the shape of the product");
    auto& captures = problem_.captures;
    const auto index =
        static_cast<std::size_t>(std::ranges::find(captures, *found) - captures.begin());
    if (index == kMaxCaptures)
        refuseToFuse(graph_, operand,
                     fmt::format("an epilogue may read {} tensors at most", kMaxCaptures));
    if (index == captures.size()) captures.push_back(*found);
    const bool whole = static_cast<std::int64_t>(place.sections) == problem_.sections;
    return problem_.addInput(
        {EpilogueInput::Kind::Capture, index, place.side, whole ? place.section : 0});
}

}  // namespace fxlens
