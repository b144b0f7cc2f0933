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
    "it is neither a pointwise ATen operator with a formula, nor cat, softmax, or the values of "
    "max, min, sum, prod or mean";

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
    StridedView view = rowMajor(concreteShape(graph_, id));
    std::int64_t stride = 1;
    for (const std::size_t dimension : std::views::reverse(order)) {
        view.stride.at(dimension) = stride;
        stride *= view.shape[dimension];
    }
    return view;
}

void EpilogueReader::addOutput(NodeId id) {
    const StridedView stated = wholeOf(graph_, id);
    if (!isKernelType(stated.dtype))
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
                               value.height};
    const auto sections = static_cast<std::int64_t>(value.sections());
    if (problem_.sections == 1 && sections > 1) {
        output.copies = sections;
        output.period = problem_.n;
    } else if (sections == 1 && problem_.sections > 1 && value.width == sectionWidth()) {
        output.value.width *= problem_.sections;
    } else if (sections != problem_.sections) {
        refuseToFuse(graph_, id, "a result must have whole heads, or one element for each");
    }
    // The store rounds anyway.
    const std::string rounding = fmt::format("round_{}", infoOf(stated.dtype).abbreviation);
    for (Id& side : output.value.sides)
        if (const auto& last = program_.instructions()[side];
            last.primitive && last.primitive->name == rounding && value.height == 1)
            side = last.operands[0];
    problem_.outputs.push_back(std::move(output));
}

const EpilogueReader::Spread& EpilogueReader::spreadOf(NodeId id) {
    if (const auto known = spreads_.find(id); known != spreads_.end()) return known->second;
    Spread value = lowerSpread(id);
    return spreads_[id] = std::move(value);
}

const EpilogueReader::Spread& EpilogueReader::operandOf(NodeId id, NodeId user) {
    const Spread& value = spreadOf(id);
    if (value.height > 1) refuseToFuse(graph_, user, "a sum along M can only be stored");
    if (value.repeats > 1) refuseToFuse(graph_, user, "a repeated head can only be stored");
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
        if (!callsOneOf(graph_[first].call, {"max", "min"}) || call.args.back().asInteger() != 0)
            refuseToFuse(graph_, first, kUnknown);
        return reduction(id, first);
    }
    if (higherOrderName(call) == "inline_asm_elementwise") return packedFloat4(id);
    if (isGroupedReduction(call)) return reduction(id, id);
    if (callsOneOf(call, {"_softmax", "softmax"})) return softmax(id);
    if (isCat(call)) return concatenation(id);
    if (atenNameOf(call) == "clone") return cloned(id);
    if (atenNameOf(call) == "view" && wholeOf(graph_, first).dtype == DType::UInt8 &&
        wholeOf(graph_, id).dtype == DType::Float4E2M1FnX2)
        return operandOf(first, id);
    if (const Operator* op = operatorOf(call); !op || !op->formula)
        refuseToFuse(graph_, id, kUnknown);
    return elementwise(id, [&](const Place& place) { return pointwise(place, id, {}); });
}

EpilogueReader::Spread EpilogueReader::product() {
    const BoundArguments arguments = argumentsOf(gemm_);
    return elementwise(gemm_, [&](const Place& place) {
        const bool inParts = problem_.parts() > 1;
        const Id sum = input({EpilogueInput::Kind::Product, inParts ? place.section : 0, place.side,
                              inParts ? 0 : place.section});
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
    Place place{result.shape, Order(result.shape.size()), 1, productSections(), 0, 0};
    std::iota(place.order.begin(), place.order.end(), 0);
    std::int64_t largest = 0;
    for (const NodeId input : graph_.inputs(id)) {
        if (!fromProduct_.contains(input) || !graph_[input].stated.tensor()) continue;
        const Spread& value = operandOf(input, id);
        const std::int64_t elements = rowMajor(concreteShape(graph_, input)).elements();
        if (elements <= largest || value.order.size() > place.order.size()) continue;
        largest = elements;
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
    const std::int64_t growth = count / largest, narrowing = std::gcd(growth, place.width);
    if (growth / narrowing > kMaxSectionsOfValue)
        refuseToFuse(graph_, id, "it spreads a value of the product beyond its own group");
    place.width /= narrowing;
    place.sections *= static_cast<std::size_t>(growth / narrowing);
    return place;
}

EpilogueReader::Spread EpilogueReader::elementwise(NodeId id,
                                                   const std::function<Id(const Place&)>& lower) {
    Place place = placeOf(id);
    Spread value{{{}, place.width}, place.order};
    for (; place.section < place.sections; ++place.section) {
        place.side = 0;
        const Id first = lower(place);
        place.side = 1;
        value.sides.insert(value.sides.end(), {first, place.width == 1 ? lower(place) : first});
    }
    return value;
}

EpilogueReader::Spread EpilogueReader::packedFloat4(NodeId id) {
    const Call& call = graph_[id].call;
    if (!isFloat4Pack(call))
        refuseToFuse(graph_, id, "the only inline assembly that is known is that of nvfp4_pack");
    return elementwise(id, [&](const Place& place) {
        return program_.apply("pack_e2m1",
                              {valueAt(place, call.args[0], id), valueAt(place, call.args[1], id)});
    });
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

/// Each element of the node must be broadcast over just the columns that it stands for.
EpilogueReader::Id EpilogueReader::spreadAt(const Place& place, NodeId id, NodeId user) {
    const Spread& value = operandOf(id, user);
    const StridedView own = positionsOf(id, value.order);
    const bool ofWholeHead = value.sections() == 1 && value.width == sectionWidth();
    auto seen = broadcastTo(own, place.shape);
    const std::int64_t copies = seen ? seen->elements() / own.elements() : 0;
    if (seen) seen = reshaped(permuted(*seen, place.order), {own.elements(), copies});
    if (!seen || (value.sections() != place.sections && !ofWholeHead) ||
        value.width % place.width != 0 || (own.elements() > 1 && seen->stride[0] != 1) ||
        (copies > 1 && seen->stride[1] != 0))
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
    return input({EpilogueInput::Kind::Capture, index, place.side, whole ? place.section : 0});
}

EpilogueReader::Id EpilogueReader::input(EpilogueInput source) {
    problem_.inputs.push_back(source);
    return program_.input(problem_.inputs.size() - 1);
}

}  // namespace fxlens
