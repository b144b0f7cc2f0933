#include "core/verify/Thresholds.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "core/ops/Operator.h"
#include "core/ops/OperatorTable.h"
#include "core/ops/eval/Array.h"
#include "core/ops/meta/DTypes.h"
#include "core/ops/meta/Tensors.h"
#include "core/verify/InputProfile.h"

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

/// The sizes up to which a node's own positions or counts run.
std::set<Size> rangesMadeBy(const Program& program, const Node& node, const TensorMeta& result) {
    const Call& call = node.call;
    if (result.shape.size() == 1 && isAmong(packetOf(call), "aten.arange prims.iota"))
        return {result.shape[0].constant().value_or(0)};
    NodeId source = call.args.empty() ? NodeId::None : call.args[0].node();
    const bool isItem = source != NodeId::None && program[source].stated.list();
    const Call& maker = isItem ? program[source].call : call;
    if (isItem) source = maker.args.empty() ? NodeId::None : maker.args[0].node();
    const TensorMeta* self = source == NodeId::None ? nullptr : program[source].stated.tensor();
    const std::string_view packet = packetOf(maker);
    const bool places =
        result.dtype == DType::Int64 &&
        isAmong(packet,
                "aten.argmax aten.argmin aten.argsort aten.topk aten.sort aten.max aten.min");
    const bool counts = self && meta::isIntegral(self->dtype) &&
                        isAmong(packet, "aten.sum aten.cumsum aten.count_nonzero");
    if (!self || (!places && !counts)) return {};
    std::multiset<Size> all, gone;
    for (const Sym& size : self->shape) all.insert(size.constant().value_or(0));
    gone = all;
    for (const Sym& size : result.shape)
        if (const auto kept = gone.find(size.constant().value_or(0)); kept != gone.end())
            gone.erase(kept);
    return gone.empty() ? std::set(all.begin(), all.end()) : std::set(gone.begin(), gone.end());
}

void noteRanges(const Program& program, const InputProfile& profile, SizeMap& least) {
    // Of each node that holds positions, the lengths of the ranges that they come from.
    std::vector<std::set<Size>> lengths(program.nodes.size());
    for (std::size_t i = 0; i < lengths.size(); ++i) {
        const Call& call = program.nodes[i].call;
        const TensorMeta* result = program.nodes[i].stated.tensor();
        if (!result) continue;
        std::set<Size> met = rangesMadeBy(program, program.nodes[i], *result);
        bool readsData = false;
        call.forEachNode([&](NodeId id) {
            met.insert(lengths[indexOf(id)].begin(), lengths[indexOf(id)].end());
            readsData = readsData || lengths[indexOf(id)].empty();
        });
        if (call.op == Op::Placeholder && profile.roles.at(i).indexed > 0)
            met.insert(profile.roles[i].indexed);
        if (result->dtype != DType::Bool && (!readsData || meta::isIntegral(result->dtype)))
            lengths[i] = met;
        const double limit = wholeNumbersUpTo(result->dtype);
        for (const Size length : lengths[i]) {
            reachPast(limit, length, least);
            // Indices that each fit may not do so once they are combined into one.
            if (meta::isIntegral(result->dtype) && limit < 1e5 &&
                static_cast<double>(length) <= limit)
                least[length] = length;
        }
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

double wholeNumbersUpTo(DType dtype) {
    if (epsilonOf(dtype) > 0) return 2 / epsilonOf(dtype);
    switch (dtype) {
        case DType::Int8: return 127;
        case DType::UInt8: return 255;
        case DType::Int16: return 32767;
        case DType::UInt16: return 65535;
        default: return kInfinity;
    }
}

SizeMap leastSizesOf(const SizedRegion& region) {
    SizeMap least;
    const InputProfile profile = profileOf(region);
    noteRanges(region.before, profile, least);
    noteRanges(region.after, profile, least);
    // A diagonal that both sides have shrinks with the sizes.
    std::vector<std::pair<double, Size>> unmatched;
    std::ranges::set_symmetric_difference(diagonalsOf(region.before), diagonalsOf(region.after),
                                          std::back_inserter(unmatched));
    for (const auto& [diagonal, size] : unmatched) reachPast(diagonal, size, least);
    return least;
}

}  // namespace fxlens::eval
