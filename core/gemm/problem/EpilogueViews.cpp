// The nodes of an epilogue that move the product's elements about, and compute nothing.

#include <algorithm>
#include <numeric>

#include "core/gemm/problem/EpilogueReader.h"
#include "core/ops/Sizes.h"

namespace fxlens {
namespace {

constexpr std::string_view kRearranges =
    "it rearranges the product in a way that is no permutation, slice along N or group";

}  // namespace

/// By falling stride. A dimension of size 1 has no stride to go by, and stays where it is.
EpilogueReader::Order EpilogueReader::orderOf(const StridedView& view) {
    std::vector<std::size_t> order(view.shape.size()), moving;
    std::iota(order.begin(), order.end(), 0);
    for (const std::size_t dimension : order)
        if (view.shape[dimension] > 1) moving.push_back(dimension);
    std::ranges::stable_sort(moving, std::greater(), [&](std::size_t i) { return view.stride[i]; });
    auto next = moving.begin();
    for (std::size_t& dimension : order)
        if (view.shape[dimension] > 1) dimension = *next++;
    return order;
}

/// `view` must take every element of `base`, the same one of each group, or the same run of each.
EpilogueReader::Spread EpilogueReader::viewed(NodeId id, NodeId base,
                                              const std::optional<StridedView>& view) {
    if (!view) refuseToFuse(graph_, id, kRearranges);
    Spread value = spreadOf(base);
    const std::int64_t all = positionsOf(base, value.order).elements();
    value.order = orderOf(*view);
    const StridedView ordered = permuted(*view, value.order);
    const auto flat = reshaped(ordered, {ordered.elements()});
    const std::int64_t group = !flat ? 0 : flat->elements() == 1 ? all : flat->stride[0];
    const bool takesOneOfEach = flat && flat->elements() * group == all && flat->offset < group;
    if (takesOneOfEach && group == 1) return value;
    operandOf(base, id);
    return takesOneOfEach ? selection(id, std::move(value), group, flat->offset)
                          : slice(id, std::move(value), ordered, all);
}

/// `view` is in the product's order, on a tensor of `all` elements.
EpilogueReader::Spread EpilogueReader::slice(NodeId id, Spread value, const StridedView& view,
                                             std::int64_t all) {
    std::int64_t length = 1;
    for (std::size_t i = view.shape.size(); i-- > 0; length *= view.shape[i])
        if (view.shape[i] > 1 && view.stride[i] != length) break;
    const std::int64_t count = view.elements() / length, group = all / count;
    const auto runs = reshaped(view, {count, length});
    if (!runs || count * group != all || (count > 1 && runs->stride[0] != group) ||
        view.offset + length > group || value.width != 1)
        refuseToFuse(graph_, id, kRearranges);
    const std::int64_t width = sectionWidth();
    const std::int64_t step = std::gcd(std::gcd(view.offset, length), std::gcd(group, width));
    if (group != std::ssize(value.sides) / 2 * width) {
        if (productSections() > 1 || value.sections() > 1)
            refuseToFuse(graph_, id, "it slices the product in a second way, or across its rows");
        throw FinerColumns(id, group, step);
    }
    if (step != width)
        throw FinerColumns(id, static_cast<std::int64_t>(productSections()) * width, step);
    const auto first = value.sides.begin() + 2 * (view.offset / width);
    value.sides = std::vector(first, first + 2 * (length / width));
    return value;
}

/// It spreads a group's value over the group, or else repeats each head.
EpilogueReader::Spread EpilogueReader::expansion(NodeId id) {
    const NodeId base = graph_.inputs(id)[0];
    Spread value = operandOf(base, id);
    const Extents from = concreteShape(graph_, base), to = concreteShape(graph_, id);
    std::vector<std::size_t> grown;
    for (std::size_t i = 0; i < from.size() && from.size() == to.size(); ++i)
        if (from[i] != to[i]) grown.push_back(i);
    if (grown.size() != 1 || value.width != 1 || value.height != 1 || grown[0] + 1 == to.size())
        return elementwise(id, [&](const Place& place) { return valueAt(place, base, id); });

    value.repeats = to[grown[0]];
    value.period = to.back();
    const std::int64_t head = problem_.sections > 1 ? problem_.sections * sectionWidth() : 8;
    if (value.order.back() + 1 != to.size() || problem_.n % value.period != 0 ||
        value.period == problem_.n || value.period % head != 0 || value.repeats > 16 ||
        std::ssize(value.sides) != 2 * problem_.sections)
        refuseToFuse(graph_, id, "only whole heads can be repeated, up to 16 times");
    std::erase(value.order, grown[0]);
    value.order.insert(value.order.end() - 1, grown[0]);
    return value;
}

}  // namespace fxlens
