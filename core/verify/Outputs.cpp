#include "core/verify/Outputs.h"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_set>

#include "core/base/Strings.h"
#include "core/ir/Targets.h"
#include "core/ops/Operator.h"
#include "core/ops/OperatorTable.h"
#include "core/ops/meta/Tensors.h"

namespace fxlens::eval {
namespace {

constexpr std::size_t kNearby = 64;

/// Whose storage an output lies in: an input's, or else that of the first output in it.
struct Owner {
    NodeId node;
    std::size_t position;  ///< Among the outputs; past them for an input.
};

std::optional<Owner> ownerOf(const Replica& side, std::uint32_t position) {
    const Results& outputs = side.results();
    const Graph& graph = side.graph();
    NodeId base = outputs[position];
    const auto storage = side.value(base).tensor()->storage;
    for (bool climbs = true; climbs;) {
        const Op op = graph[base].call.op;
        if (op == Op::Placeholder || op == Op::GetAttr) return Owner{base, outputs.size()};
        if (!storage || side.metadata().isStated(base)) return std::nullopt;
        const auto& inputs = graph.inputs(base);
        const auto found = std::ranges::find_if(inputs, [&](NodeId input) {
            return graph.precedes(input, base) && side.shareStorage(input, outputs[position]);
        });
        climbs = found != inputs.end();
        if (climbs) base = *found;
    }
    if (const auto other = outputs.aliasOf(position)) return Owner{outputs[*other], *other};
    return Owner{NodeId::None, position};
}

bool differInStrides(const TensorMeta& before, const TensorMeta& after) {
    if (!before.stride || !after.stride || before.stride->size() != before.shape.size() ||
        after.stride->size() != before.shape.size() || std::ranges::count(before.shape, Sym(0)) > 0)
        return false;
    for (std::size_t d = 0; d < before.shape.size(); ++d)
        if (before.shape[d] != 1 && !meta::alike((*before.stride)[d], (*after.stride)[d]))
            return true;
    return false;
}

}  // namespace

std::optional<OutputChange> changeOfOutputs(const Sides& sides) {
    const Graph &before = sides.before.graph(), &after = sides.after.graph();
    const Results &old = sides.before.results(), &now = sides.after.results();
    if (old.size() != now.size()) return std::nullopt;
    for (const std::uint32_t i : now.changed()) {
        const TensorMeta *was = sides.before.value(old[i]).tensor(),
                         *is = sides.after.value(now[i]).tensor();
        if (!was || !is || *was == *is) continue;
        OutputChange change{fmt::format("Output {} ({}) ", i, before[old[i]].name),
                            {{old[i], now[i]}}};
        const auto first = ownerOf(sides.before, i), second = ownerOf(sides.after, i);
        const auto name = [&](const Graph& graph, const Owner& owner) {
            if (owner.position < old.size())
                change.nodes.emplace_back(old[owner.position], now[owner.position]);
            else if (sides.isCommon(owner.node))
                change.nodes.emplace_back(owner.node, owner.node);
            return owner.position == old.size() ? "the input " + graph[owner.node].name
                                                : fmt::format("output {}", owner.position);
        };
        const auto target = [&](const Graph& graph, const Owner& owner) {
            return owner.position == old.size() ? graph[owner.node].call.target : Name();
        };
        if (first && second &&
            (first->position != second->position ||
             target(before, *first) != target(after, *second))) {
            change.sentence += second->node != NodeId::None
                                   ? "now aliases " + name(after, *second) +
                                         ", so a write to one changes the other."
                                   : "no longer aliases " + name(before, *first) + ".";
        } else if (sides.after.metadata().isStated(now[i]) !=
                   sides.before.metadata().isStated(old[i])) {  // NOLINT(bugprone-branch-clone)
            continue;
        } else if (differInStrides(*was, *is)) {
            change.sentence += fmt::format("has the strides {}, where it had {}.",
                                           sizesText(*is->stride), sizesText(*was->stride));
        } else if (was->device != is->device && !was->device.empty() && !is->device.empty()) {
            change.sentence +=
                fmt::format("is on {}, where it was on {}.", is->device.text(), was->device.text());
        } else {
            continue;
        }
        return change;
    }
    return std::nullopt;
}

NodeId readerOfSign(const Graph& graph, std::vector<NodeId> values) {
    for (std::size_t i = 0; i < values.size() && i < kNearby; ++i) {
        if (!graph.contains(values[i])) continue;
        for (const NodeId user : graph.users(values[i])) {
            const Call& call = graph[user].call;
            const std::string_view packet = packetOf(call);
            const bool isSecond = call.args.size() > 1 && call.args[1].node() == values[i];
            if (isAmong(packet, "aten.atan2 aten.signbit aten.reciprocal aten.angle") ||
                (isSecond && isAmong(packet, "aten.copysign aten.div")) ||
                call.calls(target::kViewDType))
                return user;
            if (values.size() < kNearby &&
                (familyOf(call) == Family::View ||
                 isAmong(packet,
                         "aten.mul aten.div aten.neg aten.clone aten.where aten.cat aten._to_copy "
                         "prims.convert_element_type aten.sin aten.tanh")))
                values.push_back(user);
            if (values.size() >= kNearby) break;
        }
    }
    return NodeId::None;
}

std::optional<std::string> refusedView(const Sides& sides, std::vector<NodeId> touched) {
    std::unordered_set<NodeId> seen(touched.begin(), touched.end());
    for (std::size_t i = 0; i < touched.size(); ++i) {
        const NodeId id = touched[i];
        const bool isOld = sides.before.has(id);
        if (const std::string& error = sides.after.metadata()[id].error;
            sides.after.metadata()[id].needsCopy &&
            (!isOld || sides.before.metadata()[id].error.empty()))
            return fmt::format("Eager PyTorch would refuse {}: {}.", sides.after.graph()[id].name,
                               error);
        const Value &now = sides.after.value(id), &old = sides.of(id).value(id);
        if (now.tensor() && old.tensor() ? !differInStrides(*old.tensor(), *now.tensor())
                                         : old == now)
            continue;
        for (const NodeId user : sides.after.graph().users(id))
            if (seen.insert(user).second) touched.push_back(user);
    }
    return std::nullopt;
}

}  // namespace fxlens::eval
