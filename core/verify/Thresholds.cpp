#include "core/verify/Thresholds.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "core/ops/Operator.h"
#include "core/ops/OperatorTable.h"
#include "core/ops/meta/DTypes.h"
#include "core/ops/meta/Tensors.h"

namespace fxlens::eval {
namespace {

using Size = std::int64_t;
using SizeMap = std::map<Size, Size>;

void reachPast(double threshold, Size length, SizeMap& least) {
    threshold = std::fabs(threshold);
    if (threshold < static_cast<double>(length))
        least[length] =
            std::max(least[length], std::min(static_cast<Size>(threshold * 1.25) + 2, length));
}

void noteRanges(const Program& program, SizeMap& least) {
    // Of each node that holds positions, the lengths of the ranges that they come from.
    std::vector<std::set<Size>> lengths(program.nodes.size());
    for (std::size_t i = 0; i < lengths.size(); ++i) {
        const Call& call = program.nodes[i].call;
        const TensorMeta* result = program.nodes[i].stated.tensor();
        if (!result) continue;
        std::set<Size> met;
        bool readsData = false;
        call.forEachNode([&](NodeId id) {
            met.insert(lengths[indexOf(id)].begin(), lengths[indexOf(id)].end());
            readsData = readsData || lengths[indexOf(id)].empty();
        });
        if (result->shape.size() == 1 && isAmong(packetOf(call), "aten.arange prims.iota"))
            met.insert(result->shape[0].constant().value_or(0));
        if (result->dtype != DType::Bool && (!readsData || meta::isIntegral(result->dtype)))
            lengths[i] = met;
        if (familyOf(call) != Family::Pointwise) continue;
        for (const Argument& argument : call.args)
            for (const Size length : met) reachPast(argument.asNumber().value_or(0), length, least);
    }
}

/// For each tril and triu, its diagonal with each size of its matrices.
std::set<std::pair<double, Size>> diagonalsOf(const Program& program) {
    std::set<std::pair<double, Size>> diagonals;
    for (const Node& node : program.nodes) {
        const Call& call = node.call;
        const TensorMeta* result = node.stated.tensor();
        const Argument* given = call.args.size() > 1 ? &call.args[1] : call.kwarg("diagonal");
        if (!result || !given || result->shape.size() < 2 ||
            !isAmong(packetOf(call), "aten.tril aten.triu aten.tril_ aten.triu_"))
            continue;
        for (const Sym& size : std::span(result->shape).last(2))
            diagonals.emplace(given->asNumber().value_or(0), size.constant().value_or(0));
    }
    return diagonals;
}

}  // namespace

SizeMap leastSizesOf(const SizedRegion& region) {
    SizeMap least;
    noteRanges(region.before, least);
    noteRanges(region.after, least);
    // A diagonal that both sides have shrinks with the sizes.
    std::vector<std::pair<double, Size>> unmatched;
    std::ranges::set_symmetric_difference(diagonalsOf(region.before), diagonalsOf(region.after),
                                          std::back_inserter(unmatched));
    for (const auto& [diagonal, size] : unmatched) reachPast(diagonal, size, least);
    return least;
}

}  // namespace fxlens::eval
