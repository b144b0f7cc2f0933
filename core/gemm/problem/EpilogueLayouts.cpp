// The nodes of an epilogue that join values, or copy one into another order.

#include <algorithm>
#include <numeric>

#include "core/gemm/problem/EpilogueReader.h"
#include "core/ops/Sizes.h"

namespace fxlens {
namespace {

constexpr std::size_t kMaxPieces = 16;

bool isZeros(const Graph& graph, NodeId id) {
    while (id != NodeId::None && isPlainView(graph, id)) id = viewedTensor(graph, id);
    if (id == NodeId::None) return false;
    const Call& call = graph[id].call;
    return packetOf(call) == "aten.zeros" ||
           (packetOf(call) == "aten.full" && call.args.size() > 1 &&
            call.args[1].asNumber() == 0.0);
}

}  // namespace

/// `cat` and `stack`. They join slices of a row, the elements of each group, or else whole tensors.
EpilogueReader::Spread EpilogueReader::concatenation(NodeId id) {
    const BoundArguments arguments = argumentsOf(id);
    const StridedView result = wholeOf(graph_, id);
    const auto found = wrapDimension(arguments["dim"].asInteger().value_or(0), result.shape.size());
    const std::vector<Argument>& items = arguments["tensors"].items();
    if (!found || items.empty() || items.size() > kMaxPieces)
        refuseToFuse(graph_, id, "it must join 1 to 16 tensors along one of their dimensions");
    const std::size_t dimension = *found;
    std::vector<Spread> pieces;
    std::vector<StridedView> positions;
    for (const Argument& item : items) {
        if (!fromProduct_.contains(item.node()))
            refuseToFuse(graph_, id, "each tensor that it joins must depend on the product");
        Spread& piece = pieces.emplace_back(operandOf(item.node(), id));
        Extents shape = concreteShape(graph_, item.node());
        if (shape.size() < result.shape.size()) {  // a stack
            shape.insert(shape.begin() + static_cast<std::ptrdiff_t>(dimension), 1);
            for (std::size_t& at : piece.order) at += at >= dimension ? 1 : 0;
            piece.order.insert(piece.order.begin() + static_cast<std::ptrdiff_t>(dimension),
                               dimension);
        }
        if (shape.size() != result.shape.size() || piece.order != pieces[0].order ||
            piece.width != pieces[0].width || piece.height != pieces[0].height ||
            wholeOf(graph_, item.node()).dtype != result.dtype)
            refuseToFuse(graph_, id, "the tensors that it joins differ in dtype, order or groups");
        positions.push_back(positionsIn(std::move(shape), piece.order));
    }
    // The elements of a piece that lie together in the result.
    const auto runOf = [&](std::size_t i) {
        return positions[i].shape[dimension] * positions[i].stride[dimension];
    };
    bool areSlices = true;
    Spread value = pieces[0];
    for (std::size_t i = 0; i < pieces.size(); ++i) {
        areSlices &= runOf(i) * value.width == std::ssize(pieces[i].sides) / 2 * sectionWidth();
        if (i > 0) std::ranges::copy(pieces[i].sides, std::back_inserter(value.sides));
    }
    if (areSlices) return value;

    const auto count = std::ssize(pieces);
    for (std::size_t i = 0; i < pieces.size(); ++i)
        if (runOf(i) != runOf(0) || pieces[i].sections() != pieces[0].sections())
            refuseToFuse(graph_, id, "it joins tensors of different sizes, and not along N");
    if (runOf(0) == 1 && value.width % count == 0) return interleaved(pieces);
    if (problem_.sections > 1)
        refuseToFuse(graph_, id, "the heads are sliced, and it joins something else than slices");
    if (runOf(0) == 1 && pieces[0].sections() == 1) {
        value.period = value.width;
        return value;
    }
    // Each row of the pieces is stored side by side, and then moved.
    const std::int64_t length = rowLength(pieces[0]), each = positions[0].elements(),
                       run = runOf(0);
    value.reorderings = {{.shape = {each / length, count, length}, .stride = {length, each, 1}},
                         {.shape = {count, each / run, run}, .stride = {run, count * run, 1}}};
    return value;
}

/// Each piece gets its share of the columns that their elements stand for.
EpilogueReader::Spread EpilogueReader::interleaved(const std::vector<Spread>& pieces) {
    Spread value = pieces[0];
    const auto count = std::ssize(pieces);
    value.width /= count;
    for (std::size_t i = 0; i < value.sides.size(); ++i) {
        if (pieces[0].width == 2) {
            value.sides[i] = pieces[i % 2 % pieces.size()].sides[i];
            continue;
        }
        const Id place = placeInGroup(value.width, count, i % 2);
        for (std::int64_t j = 1; j < count; ++j) {
            const Id here = intrinsic("equal", DType::Int32, {place, integer(j)});
            const Id own = pieces[static_cast<std::size_t>(j)].sides[i], other = value.sides[i];
            value.sides[i] =
                problem_.integerTypeOf(own) || problem_.integerTypeOf(other)
                    ? intrinsic("choose", DType::Int64, {here, asInteger(own), asInteger(other)})
                    : program_.apply("select", {here, own, other});
        }
    }
    return value;
}

/// A result is stored in the product's order unless a copy asks for another. The exception is the
/// copy that repeats heads for attention, which takes any strides.
EpilogueReader::Spread EpilogueReader::cloned(NodeId id) {
    const Spread& value = spreadOf(graph_.inputs(id)[0]);
    if (value.repeats > 1 ||
        (atenNameOf(graph_[id].call) == "clone" && argumentsOf(id)["memory_format"].isNone()))
        return value;
    return placedIn(id, graph_.inputs(id)[0], Extents(value.order.size()));
}

/// `constant_pad_nd`, or a `slice_scatter` into zeros, as blocked scales need for a ragged size.
EpilogueReader::Spread EpilogueReader::padded(NodeId id) {
    const BoundArguments arguments = argumentsOf(id);
    Extents corner(concreteShape(graph_, id).size());
    if (const auto sides = arguments["pad"].asIntegers()) {
        if (arguments["value"].asNumber() != 0.0 || sides->size() > 2 * corner.size() ||
            std::ranges::any_of(*sides, [](std::int64_t count) { return count < 0; }))
            refuseToFuse(graph_, id, "a padding fuses only if it adds zeros");
        for (std::size_t i = 0; i < sides->size(); i += 2)
            corner[corner.size() - 1 - i / 2] = (*sides)[i];
        return placedIn(id, arguments["self"].node(), corner);
    }
    const auto dimension = wrapDimension(arguments["dim"].asInteger().value_or(0), corner.size());
    const std::int64_t start = arguments["start"].asInteger().value_or(0);
    if (!isZeros(graph_, arguments["self"].node()) || !dimension || start < 0 ||
        arguments["step"].asInteger() != 1)
        refuseToFuse(graph_, id, "it fuses only if it puts the values side by side among zeros");
    corner[*dimension] = start;
    return placedIn(id, arguments["src"].node(), corner);
}

/// The value of `source` in the memory of `id`, from the element `corner` on.
EpilogueReader::Spread EpilogueReader::placedIn(NodeId id, NodeId source, const Extents& corner) {
    Spread value = spreadOf(source);
    const Order order = orderOf(wholeOf(graph_, id));
    StridedView place = positionsOf(id, order);
    const Extents shape = concreteShape(graph_, source);
    for (std::size_t i = 0; i < place.shape.size(); ++i)
        if (shape.size() != place.shape.size() || corner.at(i) + shape[i] > place.shape[i])
            refuseToFuse(graph_, id, "its stated shape does not hold its operand");
    value.padded |= shape != place.shape;
    const bool stays = shape == place.shape && orderOf(positionsOf(source, value.order)) == order;
    place.shape = shape;
    place.offset = std::inner_product(corner.begin(), corner.end(), place.stride.begin(), 0LL);
    if (!stays) value.reorderings.push_back(permuted(place, value.order));
    value.order = order;
    return value;
}

}  // namespace fxlens
