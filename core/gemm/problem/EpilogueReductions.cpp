// The nodes of an epilogue that combine several elements of the product.

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <limits>
#include <numeric>
#include <ranges>

#include "core/gemm/problem/EpilogueReader.h"
#include "core/ops/Sizes.h"

namespace fxlens {
namespace {

using enum Reduction::Kind;

/// The most rows that a tile combines: those of four warps.
constexpr std::int64_t kTallestGroup = 4 * kWarpRows;
/// Wider parts of a row would leave fewer tiles to choose from, and narrower ones take more memory.
constexpr std::int64_t kWidestPart = 128;

/// Those that are one reduction and no more. `max` and `min` are so in the first of their results.
const std::map<std::string_view, Reduction::Kind>& plainReductions() {
    static const std::map<std::string_view, Reduction::Kind> kinds{
        {"amax", Max}, {"amin", Min}, {"max", Max}, {"min", Min},
        {"any", Max},  {"all", Min},  {"sum", Sum}, {"prod", Product}};
    return kinds;
}

}  // namespace

bool EpilogueReader::reduces(const Call& call) {
    return (plainReductions().contains(atenNameOf(call)) &&
            !call.shortTarget().ends_with(".other")) ||
           callsOneOf(call, {"mean", "var", "std", "var_mean", "logsumexp", "softmax", "_softmax",
                             "log_softmax", "_log_softmax", "prims.prepare_softmax_online"});
}

EpilogueReader::Spread EpilogueReader::reduction(NodeId id, NodeId call) {
    const std::string_view name = atenNameOf(graph_[call].call);
    const bool second = id != call && graph_[id].call.args.back().asInteger() != 0;
    if (second && (name == "max" || name == "min"))
        refuseToFuse(graph_, call, "its values fuse, but not their indices");
    const DType dtype = wholeOf(graph_, id).dtype;
    if (!isFloatType(dtype) && dtype != DType::Bool)
        refuseToFuse(
            graph_, call,
            fmt::format("it gives {}, and only floats and bools are reduced", infoOf(dtype).name));
    const Spread value = mapped(operandOf(graph_.inputs(call)[0], call), [&](Id side) {
        return dtype == DType::Bool ? program_.roundTo(dtype, asFloat(side)) : asFloat(side);
    });
    const Block count = extentOf(call, value);
    Spread result = plainReductions().contains(name)
                        ? reduced(call, plainReductions().at(name), value, count)
                        : composed(call, second, value, count);
    if (concreteShape(graph_, id).size() != result.order.size()) {
        const Order gone = dimensionsOf(call, value);
        std::erase_if(result.order, [&](std::size_t at) { return std::ranges::count(gone, at); });
        for (std::size_t& at : result.order)
            at -= static_cast<std::size_t>(
                std::ranges::count_if(gone, [&](std::size_t other) { return other < at; }));
    }
    return result;
}

/// The operators that PyTorch builds from plain reductions. `second` picks among two results.
EpilogueReader::Spread EpilogueReader::composed(NodeId call, bool second, const Spread& value,
                                                Block count) {
    const std::string_view name = atenNameOf(graph_[call].call);
    const auto unary = [&](const char* primitive, const Spread& x) {
        return mapped(x, [&](Id side) { return program_.apply(primitive, {side}); });
    };
    const auto binary = [&](const char* primitive, Spread x, const Spread& y) {
        for (std::size_t i = 0; i < x.sides.size(); ++i)
            x.sides[i] = program_.apply(primitive, {x.sides[i], y.sides[i % y.sides.size()]});
        return x;
    };
    const auto sum = [&](const Spread& x) { return reduced(call, Sum, x, count); };
    const auto average = [&](const Spread& x, double correction) {
        const auto elements = static_cast<double>(count.height * count.width);
        const Id divisor = program_.constant(std::max(0.0, elements - correction));
        const auto divide = [&](Id side) { return program_.apply("div", {side, divisor}); };
        // A sum along M is cheapest if it is stored as it is.
        return count.height > 1 ? sum(mapped(x, divide)) : mapped(sum(x), divide);
    };
    if (name == "mean" || (name == "var_mean" && second)) return average(value, 0);
    if (name == "var" || name == "std" || name == "var_mean") {
        const BoundArguments arguments = argumentsOf(call);
        const Spread centred = binary("sub", value, average(value, 0));
        const Spread variance = average(
            binary("mul", centred, centred),
            arguments[arguments.find("unbiased") ? "unbiased" : "correction"].asNumber().value_or(
                1));
        return name == "std" ? unary("sqrt", variance) : variance;
    }
    Spread top = reduced(call, Max, value, count);
    if (name == "prims.prepare_softmax_online" && !second) return top;
    if (name == "logsumexp") top = mapped(top, [this](Id side) { return finiteOrZero(side); });
    const Spread shifted = binary("sub", value, top), powers = unary("exp", shifted);
    const Spread total = sum(powers);
    if (name == "logsumexp") return binary("add", unary("log", total), top);
    if (name.ends_with("log_softmax")) return binary("sub", shifted, unary("log", total));
    return name.ends_with("softmax") ? binary("div", powers, total) : total;
}

EpilogueReader::Id EpilogueReader::finiteOrZero(Id value) {
    const Id infinite =
        program_.apply("eq", {program_.apply("fabs", {value}),
                              program_.constant(std::numeric_limits<double>::infinity())});
    return program_.apply("select", {infinite, program_.constant(0), value});
}

/// Those that a reduction is over, in the product's order. If it names none, that is all.
EpilogueReader::Order EpilogueReader::dimensionsOf(NodeId call, const Spread& value) const {
    const Argument dimensions = argumentsOf(call)["dim"];
    const Extents given = dimensions.asInteger() ? Extents{dimensions.asInteger().value_or(0)}
                                                 : dimensions.asIntegers().value_or(Extents());
    Order order = value.order;
    std::erase_if(order, [&](std::size_t dimension) {
        return !given.empty() && std::ranges::none_of(given, [&](std::int64_t named) {
            return wrapDimension(named, value.order.size()) == dimension;
        });
    });
    if (order.size() < given.size())
        refuseToFuse(graph_, call, "its dimensions are not those of its operand");
    return order;
}

/// How many rows and columns of `value` each result takes in.
Block EpilogueReader::extentOf(NodeId call, const Spread& value) const {
    const StridedView positions = positionsOf(graph_.inputs(call)[0], value.order);
    const Order dimensions = dimensionsOf(call, value);
    const std::int64_t length = rowLength(value);
    std::int64_t run = 1, rows = 1;
    for (const std::size_t dimension : std::views::reverse(dimensions)) {
        const std::int64_t size = positions.shape[dimension], stride = positions.stride[dimension];
        if (stride == run && rows == 1)
            run *= size;
        else if (stride == rows * length && run < length)
            rows *= size;
        else if (size > 1)
            refuseToFuse(graph_, call, "the rows or columns that it combines are not neighbours");
    }
    if ((run > length ? run % length : length % run) != 0)
        refuseToFuse(graph_, call, "its groups start in one row and end in another");
    return {rows * std::max<std::int64_t>(1, run / length), std::min(run, length)};
}

EpilogueReader::Spread EpilogueReader::reduced(NodeId id, Reduction::Kind kind, Spread value,
                                               Block count) {
    const auto sections = static_cast<std::int64_t>(value.sections());
    if (sections > 1 && count.width * value.width == sections * sectionWidth()) {
        for (std::size_t i = 2; i < value.sides.size(); ++i)
            value.sides[i % 2] =
                program_.apply(Reduction::combinerOf(kind), {value.sides[i % 2], value.sides[i]});
        value.sides.resize(2);
        count.width /= sections;
    }
    const Block from{value.height, value.width};
    value.width = widened(id, value.width, count.width);
    value.height *= count.height;
    if (problem_.m % value.height != 0)
        refuseToFuse(graph_, id,
                     fmt::format("its groups of {} rows reach from one matrix of the batch into "
                                 "the next",
                                 value.height));
    for (std::size_t first = 0; first < value.sides.size(); first += 2)
        std::ranges::copy(combined({kind,
                                    {value.sides[first], value.sides[first + 1]},
                                    from,
                                    {value.height, value.width},
                                    true,
                                    id}),
                          &value.sides[first]);
    return value;
}

/// A tile takes as much of the reduction as it holds, and leaves the rest to a pass.
ColumnPair EpilogueReader::combined(Reduction whole) {
    const auto [left, right] = whole.operand;
    if (whole.from == whole.to) return whole.operand;
    if (whole.from.width == 1 && whole.to == Block{whole.from.height, 2}) {
        const Id both = program_.apply(Reduction::combinerOf(whole.kind), {left, right});
        return {both, both};
    }
    Reduction part = whole;
    part.to = partOf(whole);
    if (!factsOf(left).isLate && !factsOf(right).isLate) {
        if (part.to.height == whole.to.height && part.to.width >= whole.to.width)
            return added(part);
        if (part.to != part.from) whole.operand = added(part);
        whole.from = part.to;
    } else if (const auto rescaled = onlineSum(part)) {
        whole.operand = *rescaled;
        whole.from = part.to;
    }
    whole.inTile = false;
    return added(whole);
}

/// The sum of exp(x - shift) over a part, where only a pass knows the shift, as in a softmax over
/// whole rows. The tile shifts by its own maximum, and the pass corrects for that.
std::optional<ColumnPair> EpilogueReader::onlineSum(Reduction part) {
    if (part.kind != Sum || part.to == part.from) return std::nullopt;
    ColumnPair x, shift;
    for (std::size_t side = 0; side < 2; ++side) {
        const auto* power = operandsIf("exp", part.operand.at(side));
        const auto* difference = power ? operandsIf("sub", power->at(0)) : nullptr;
        if (!difference) return std::nullopt;
        x.at(side) = difference->at(0);
        shift.at(side) = difference->at(1);
        if (factsOf(x.at(side)).isLate || !isUniform(shift.at(side), part.to)) return std::nullopt;
    }
    const auto power = [this](Id value, Id less) {
        return program_.apply("exp", {program_.apply("sub", {value, less})});
    };
    const ColumnPair top = added({Max, x, part.from, part.to, true, part.node});
    part.operand = {power(x[0], finiteOrZero(top[0])), power(x[1], finiteOrZero(top[1]))};
    const ColumnPair sum = added(part);
    return ColumnPair{program_.apply("mul", {sum[0], power(top[0], shift[0])}),
                      program_.apply("mul", {sum[1], power(top[1], shift[1])})};
}

/// The largest blocks, on the way to those of `whole`, that a tile holds.
Block EpilogueReader::partOf(const Reduction& whole) const {
    const Block from = whole.from, to = whole.to;
    if (kTallestGroup % from.height != 0 || (from.width > 1 && tileWidthFor(from.width) == 0))
        return from;
    Block part{kTallestGroup % to.height == 0
                   ? to.height
                   : std::max(from.height, std::gcd(to.height, kWarpRows)),
               tileWidthFor(to.width)};
    const bool mayOverhang = to.width == problem_.n && problem_.sections == 1;
    for (std::int64_t width = kWidestPart; part.width == 0 && width > from.width; width /= 2)
        if (mayOverhang || to.width % width == 0) part.width = tileWidthFor(width);
    if (part.width == 0 || part.width % from.width != 0) part.width = from.width;
    return part;
}

/// The width at which tiles can hold groups of this many columns, or 0. It is more than that for a
/// whole row that is short.
std::int64_t EpilogueReader::tileWidthFor(std::int64_t width) const {
    const auto fits = [this](std::int64_t columns) {
        return (8 % columns == 0 || columns % 8 == 0) &&
               std::lcm(problem_.widestGroup(), spanOf(columns)) * problem_.parts() <= kWidestGroup;
    };
    if (fits(width)) return width;
    const auto padded = static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(width)));
    return width == problem_.n && problem_.sections == 1 && fits(padded) ? padded : 0;
}

ColumnPair EpilogueReader::added(const Reduction& reduction) {
    for (std::size_t i = 0; i < problem_.reductions.size(); ++i)
        if (const Reduction& known = problem_.reductions[i];
            known.kind == reduction.kind && known.operand == reduction.operand &&
            known.from == reduction.from && known.to == reduction.to)
            return reductionValues_[i];
    const std::size_t index = problem_.reductions.size();
    problem_.reductions.push_back(reduction);
    const Id left = problem_.addInput({EpilogueInput::Kind::Reduction, index});
    return reductionValues_.emplace_back(
        ColumnPair{left, reduction.to.width % 2 == 0
                             ? left
                             : problem_.addInput({EpilogueInput::Kind::Reduction, index, 1})});
}

std::int64_t EpilogueReader::widened(NodeId id, std::int64_t width, std::int64_t group) const {
    const std::int64_t columns = width * group;
    if (sectionWidth() % columns != 0)
        refuseToFuse(
            graph_, id,
            fmt::format("it combines {} columns, which do not divide the {} of {}", columns,
                        sectionWidth(), productSections() > 1 ? "each slice" : "a row"));
    return columns;
}

EpilogueReader::Facts EpilogueReader::factsOf(Id id) {
    using Kind = EpilogueInput::Kind;
    for (Id next = facts_.size(); next <= id; ++next) {
        Facts facts;
        for (const Id operand : problem_.operandsOf(next)) {
            const Facts& other = facts_[operand];
            facts = {{std::gcd(facts.block.height, other.block.height),
                      std::gcd(facts.block.width, other.block.width)},
                     facts.isLate || other.isLate};
        }
        if (const EpilogueInput* input = problem_.inputAt(next, Kind::Reduction)) {
            const Reduction& reduction = problem_.reductions[input->index];
            facts = {
                {reduction.to.height, reduction.to.width >= problem_.n ? 0 : reduction.to.width},
                !reduction.inTile};
        } else if (const EpilogueInput* read = problem_.inputAt(next, Kind::Capture)) {
            const Capture& capture = problem_.captures[read->index];
            const Extents& stride = capture.view.stride;
            facts.block = {stride[1] == 0 && stride[2] == 0 ? 0 : 1,
                           stride[3] == 0 && stride[4] == 0 ? 0 : capture.width};
        } else if (problem_.inputAt(next, Kind::Product) || problem_.inputAt(next, Kind::Column)) {
            facts.block = {1, 1};
        }
        facts_.push_back(facts);
    }
    return facts_[id];
}

bool EpilogueReader::isUniform(Id id, Block over) {
    const Block block = factsOf(id).block;
    return block.height % over.height == 0 && block.width % over.width == 0;
}

const std::vector<EpilogueReader::Id>* EpilogueReader::operandsIf(std::string_view primitive,
                                                                  Id id) const {
    const ScalarProgram::Instruction& step = program_.instructions()[id];
    return step.primitive && step.primitive->name == primitive ? &step.operands : nullptr;
}

}  // namespace fxlens
