// The nodes of an epilogue that combine several elements of the product.

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>

#include "core/gemm/problem/EpilogueReader.h"
#include "core/ops/Sizes.h"

namespace fxlens {
namespace {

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

}  // namespace

bool EpilogueReader::isGroupedReduction(const Call& call) {
    return groupedReductions().contains(atenNameOf(call)) && !callsOneOf(call, {"max", "min"});
}

EpilogueReader::Spread EpilogueReader::reduction(NodeId id, NodeId call) {
    const std::string_view name = atenNameOf(graph_[call].call);
    const Reduction::Kind kind = groupedReductions().at(name);
    Spread value = operandOf(graph_.inputs(call)[0], call);
    const auto [group, stride] = extentOf(call, value);
    if (!isFloatType(wholeOf(graph_, id).dtype))
        refuseToFuse(graph_, call, "only floats can be reduced");
    if (stride == 1) {
        value = reduced(call, kind, std::move(value), group);
    } else if (kind == Reduction::Kind::Sum && group == kWarpRows && value.width == 1 &&
               problem_.m % kWarpRows == 0 && problem_.n % 2 == 0 &&
               stride == problem_.n / problem_.sections * std::ssize(value.sides) / 2) {
        value.height = group;
    } else {
        refuseToFuse(graph_, call,
                     fmt::format("only a reduction over the last dimensions, along N, fuses, or "
                                 "a sum or mean of each {} rows",
                                 kWarpRows));
    }
    if (name == "mean")
        for (Id& side : value.sides)
            side = program_.apply("div", {side, program_.constant(static_cast<double>(group))});
    if (concreteShape(graph_, id).size() != value.order.size()) {
        const Order gone = dimensionsOf(call, value);
        std::erase_if(value.order, [&](std::size_t at) { return std::ranges::count(gone, at); });
        for (std::size_t& at : value.order)
            at -= static_cast<std::size_t>(
                std::ranges::count_if(gone, [&](std::size_t other) { return other < at; }));
    }
    return value;
}

EpilogueReader::Spread EpilogueReader::softmax(NodeId id) {
    Spread value = operandOf(graph_.inputs(id)[0], id);
    const auto [group, stride] = extentOf(id, value);
    if (stride != 1)
        refuseToFuse(graph_, id, "only a reduction over the last dimensions, along N, fuses");
    const auto combine = [&](const char* primitive, const Spread& total) {
        for (std::size_t i = 0; i < value.sides.size(); ++i)
            value.sides[i] =
                program_.apply(primitive, {value.sides[i], total.sides[i % total.sides.size()]});
    };
    combine("sub", reduced(id, Reduction::Kind::Max, value, group));
    for (Id& side : value.sides) side = program_.apply("exp", {side});
    combine("div", reduced(id, Reduction::Kind::Sum, value, group));
    return value;
}

/// Those that a reduction is over, in the product's order.
EpilogueReader::Order EpilogueReader::dimensionsOf(NodeId call, const Spread& value) const {
    const Argument dimensions = argumentsOf(call)["dim"];
    const Extents given = dimensions.asInteger() ? Extents{dimensions.asInteger().value_or(0)}
                                                 : dimensions.asIntegers().value_or(Extents());
    Order order = value.order;
    std::erase_if(order, [&](std::size_t dimension) {
        return std::ranges::none_of(given, [&](std::int64_t named) {
            return wrapDimension(named, value.order.size()) == dimension;
        });
    });
    return order.size() == given.size() ? order : Order();
}

/// How many elements each result of a reduction takes in, and how far apart they lie. The
/// distance is 0 if it varies.
std::pair<std::int64_t, std::int64_t> EpilogueReader::extentOf(NodeId call,
                                                               const Spread& value) const {
    const StridedView positions = positionsOf(graph_.inputs(call)[0], value.order);
    StridedView taken;
    for (const std::size_t dimension : dimensionsOf(call, value)) {
        taken.shape.push_back(positions.shape[dimension]);
        taken.stride.push_back(positions.stride[dimension]);
    }
    const auto flat = taken.shape.empty() ? std::nullopt : reshaped(taken, {taken.elements()});
    if (!flat) return {1, 0};
    return {flat->elements(), flat->elements() == 1 ? 1 : flat->stride[0]};
}

EpilogueReader::Spread EpilogueReader::reduced(NodeId id, Reduction::Kind kind, Spread value,
                                               std::int64_t group) {
    if (group == 1) return value;
    const auto sections = static_cast<std::int64_t>(value.sections());
    if (sections > 1 && group * value.width == sections * sectionWidth()) {
        for (std::size_t i = 2; i < value.sides.size(); ++i)
            value.sides[i % 2] =
                program_.apply(kCombiners.at(indexOf(kind)), {value.sides[i % 2], value.sides[i]});
        value.sides.resize(2);
        return reduced(id, kind, std::move(value), group / sections);
    }
    const std::int64_t width = widened(id, value.width, group);
    for (std::size_t first = 0; first < value.sides.size(); first += 2)
        value.sides[first] = value.sides[first + 1] =
            reducedPair(kind, value.sides[first], value.sides[first + 1], value.width, width);
    value.width = width;
    return value;
}

/// Combines elements that are `from` columns wide into one that is `to` wide.
EpilogueReader::Id EpilogueReader::reducedPair(Reduction::Kind kind, Id left, Id right,
                                               std::int64_t from, std::int64_t to) {
    Id pair = left;
    // Where an element is wider than a pair, each of its pairs has a copy, and all are combined.
    if (from == 1) {
        pair = program_.apply(kCombiners.at(indexOf(kind)), {left, right});
    } else if (kind == Reduction::Kind::Sum) {
        pair = program_.apply("mul", {pair, program_.constant(2.0 / static_cast<double>(from))});
    } else if (kind == Reduction::Kind::Product && from > 2) {
        const Id column = input({EpilogueInput::Kind::Column, static_cast<std::size_t>(from)});
        const Id first = program_.apply("eq", {column, program_.constant(0)});
        pair = program_.apply("select", {first, pair, program_.constant(1)});
    }
    if (to == 2) return pair;
    problem_.reductions.push_back({kind, pair, to});
    return input({EpilogueInput::Kind::Reduction, problem_.reductions.size() - 1});
}

std::int64_t EpilogueReader::widened(NodeId id, std::int64_t width, std::int64_t group) const {
    const std::int64_t columns = width * group;
    if (columns > kWidestGroup || !std::has_single_bit(static_cast<std::uint64_t>(columns)) ||
        sectionWidth() % columns != 0)
        refuseToFuse(
            graph_, id,
            fmt::format("it combines {} columns, and a group must be a power of two that "
                        "divides {}, up to {}",
                        columns, productSections() > 1 ? "each slice" : "N", kWidestGroup));
    return columns;
}

}  // namespace fxlens
