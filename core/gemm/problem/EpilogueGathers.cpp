// The nodes of an epilogue that take one element of each group along N.

#include <fmt/format.h>

#include <limits>
#include <utility>

#include "core/gemm/problem/EpilogueReader.h"
#include "core/ops/Sizes.h"

namespace fxlens {

EpilogueReader::Spread EpilogueReader::selection(NodeId id, Spread value, std::int64_t group,
                                                 std::int64_t offset) {
    const Block from{value.height, value.width};
    value.width = widened(id, value.width, group);
    for (std::size_t first = 0; first < value.sides.size(); first += 2) {
        Id* sides = &value.sides[first];
        if (value.width == 2)
            sides[0] = sides[1] = sides[offset];
        else
            std::ranges::copy(
                picked(id, {sides[0], sides[1]}, from, group, {integer(offset), integer(offset)}),
                sides);
    }
    return value;
}

/// It takes one element of each row, or of each group along N.
EpilogueReader::Spread EpilogueReader::gathered(NodeId id) {
    const BoundArguments arguments = argumentsOf(id);
    const NodeId source = arguments["self"].node();
    if (!fromProduct_.contains(source))
        refuseToFuse(graph_, id, "its index depends on the product, and its table does not");
    Spread value = operandOf(source, id);
    const StridedView positions = positionsOf(source, value.order);
    const auto dimension =
        wrapDimension(arguments["dim"].asInteger().value_or(0), positions.shape.size());
    if (!dimension || positions.stride[*dimension] != 1)
        refuseToFuse(graph_, id, "only a gather along N fuses");
    Extents shape = positions.shape;
    const std::int64_t count = std::exchange(shape[*dimension], 1);
    if (concreteShape(graph_, id) != shape)
        refuseToFuse(graph_, id,
                     "a gather fuses only if it takes one element of each row or group");

    problem_.leastGathered = std::min(count, problem_.leastGathered.value_or(count));
    const Block from{value.height, value.width};
    value.width = widened(id, value.width, count);
    Place place{shape, value.order, value.height, value.width, value.sections(), 0, 0};
    for (; place.section < place.sections; ++place.section) {
        const ColumnPair index = pairAt(
            place, [&](const Place& at) { return asInteger(valueAt(at, arguments["index"], id)); });
        Id* sides = &value.sides[2 * place.section];
        const ColumnPair taken = picked(id, {sides[0], sides[1]}, from, count, index);
        // PyTorch's kernel would stop at an index that is out of range. This one gives NaN.
        for (std::size_t side = 0; side < 2; ++side) {
            const Id inRange = program_.apply(
                "and", {intrinsic("less", DType::Int64, {integer(-1), index.at(side)}),
                        intrinsic("less", DType::Int64, {index.at(side), integer(count)})});
            sides[side] = program_.apply(
                "select", {inRange, taken.at(side),
                           program_.constant(std::numeric_limits<double>::quiet_NaN())});
        }
    }
    return value;
}

/// The element at `index` among each `count` along N. It goes to the others as a sum with zeros.
ColumnPair EpilogueReader::picked(NodeId id, ColumnPair value, Block from, std::int64_t count,
                                  ColumnPair index) {
    const DType dtype = wholeOf(graph_, id).dtype;
    if (isWideInteger(dtype) && infoOf(dtype).bytes > 2)
        refuseToFuse(graph_, id,
                     fmt::format("it moves {} values between threads, and only floats can be",
                                 infoOf(dtype).name));
    const Block to{from.height, from.width * count};
    std::map<ColumnPair, ColumnPair> known;
    const std::function<ColumnPair(ColumnPair)> pick = [&](ColumnPair pair) {
        if (isUniform(pair[0], to) && isUniform(pair[1], to)) return pair;
        if (const auto found = known.find(pair); found != known.end()) return found->second;
        const ScalarProgram::Instruction left = program_.instructions()[pair[0]],
                                         right = program_.instructions()[pair[1]];
        // What only a pass can compute is done to the one element, as log_softmax is for a loss.
        if (factsOf(pair[0]).isLate && left.primitive && left.primitive == right.primitive) {
            std::array<std::vector<Id>, 2> operands;
            for (std::size_t i = 0; i < left.operands.size(); ++i) {
                const ColumnPair operand = pick({left.operands[i], right.operands[i]});
                operands[0].push_back(operand[0]);
                operands[1].push_back(operand[1]);
            }
            return known[pair] = {program_.apply(left.primitive->name, operands[0]),
                                  program_.apply(left.primitive->name, operands[1])};
        }
        ColumnPair masked;
        for (std::size_t side = 0; side < 2; ++side) {
            const Id place = placeInGroup(from.width, count, side);
            const Id wanted = intrinsic("cast", DType::Int32, {index.at(side)});
            masked.at(side) =
                program_.apply("select", {intrinsic("equal", DType::Int32, {place, wanted}),
                                          pair.at(side), program_.constant(0)});
        }
        return known[pair] = combined({Reduction::Kind::Sum, masked, from, to, true, id});
    };
    return pick({asFloat(value[0]), asFloat(value[1])});
}

/// Which of `count` neighbouring elements, each `width` columns wide, a column belongs to.
EpilogueReader::Id EpilogueReader::placeInGroup(std::int64_t width, std::int64_t count,
                                                std::size_t side) {
    const auto columns = static_cast<std::size_t>(width * count == problem_.n ? 0 : width * count);
    const Id column =
        problem_.addInput({EpilogueInput::Kind::Column, columns, static_cast<int>(side)});
    return width == 1 ? column : intrinsic("divide", DType::Int32, {column, integer(width)});
}

}  // namespace fxlens
