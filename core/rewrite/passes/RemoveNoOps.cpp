#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <unordered_map>

#include "core/ir/print/ReadablePrinter.h"
#include "core/rewrite/passes/BuiltIn.h"
#include "core/rewrite/passes/Copies.h"
#include "core/rewrite/passes/OpBuilder.h"

namespace fxlens {
namespace {

using namespace pattern;

struct Identity {
    const char* rule;
    Name target;
    double neutral;
    bool commutes;
};

using Counts = std::function<bool(NodeId)>;

const std::array<Identity, 4>& identities() {
    static const std::array<Identity, 4> all{{{"add_zero", target::kAdd, 0, true},
                                              {"sub_zero", target::kSub, 0, false},
                                              {"mul_one", target::kMul, 1, true},
                                              {"div_one", target::kDiv, 1, false}}};
    return all;
}

/// The number that an operand is, or is filled with.
std::optional<double> fillOf(const Graph& graph, const Argument& operand, const Counts& counts) {
    if (operand.node() == NodeId::None) return operand.asNumber();
    const Call& call = graph[operand.node()].call;
    return call.calls(target::kFull) && call.args.size() == 2 && (!counts || counts(operand.node()))
               ? call.args[1].asNumber()
               : std::nullopt;
}

Copies copiesIn(const Graph& graph, const Counts& counts) {
    // With `ones * 1` gone, its users read the ones themselves.
    std::unordered_map<NodeId, std::optional<double>> inherited;
    const auto fill = [&](const Argument& operand) {
        const auto found = inherited.find(operand.node());
        return found == inherited.end() ? fillOf(graph, operand, counts) : found->second;
    };
    return {graph, [&](NodeId id) {
                const Call& call = graph[id].call;
                const auto* identity =
                    std::ranges::find(identities(), call.target, &Identity::target);
                if (identity == identities().end() || call.args.size() < 2) return NodeId::None;
                const bool left = identity->commutes && fill(call.args[0]) == identity->neutral;
                if (!left && fill(call.args[1]) != identity->neutral) return NodeId::None;
                const Argument& kept = call.args[left ? 1 : 0];
                inherited.emplace(id, fill(kept));
                return kept.node();
            }};
}

Outcome removeIfNeutral(const Identity& identity, const Counts& counts,
                        const std::shared_ptr<const Copies>& copies, const Match& match,
                        Rewriter& rewriter) {
    const Graph& graph = rewriter.graph();
    const auto isNeutral = [&](const Argument& operand) {
        return fillOf(graph, operand, counts) == identity.neutral &&
               (operand.node() == NodeId::None || !copies->isWritten(graph, operand.node()));
    };
    const bool left = identity.commutes && isNeutral(match["a"]);
    if (!left && !isNeutral(match["b"]))
        return declined(
            fmt::format("{} known to be {}.",
                        identity.commutes ? "Neither operand is" : "The second operand is not",
                        identity.neutral));
    if (hasAlpha(graph[match.anchor].call)) return declined("It has an alpha.");
    const Argument& kept = match[left ? "b" : "a"];
    const TensorMeta from = tensorAt(graph, kept);
    const TensorMeta to = tensorAt(graph, match.anchor);
    const std::string name = graph[kept.node()].name;
    if (from.shape != to.shape || from.device != to.device)
        return declined("The result has another shape or device than " + name + ".");
    NodeId writer = copies->writerOf(graph, kept.node());
    if (writer == NodeId::None) writer = copies->writeBetween(graph, kept.node(), match.anchor);
    if (writer != NodeId::None)
        return declined(fmt::format("It acts as a copy of {}, which the write {} needs.", name,
                                    graph[writer].name));
    if (identity.target == target::kAdd && copies->isLazilyNegated(graph, kept.node()))
        return declined("It carries out the negation that " + name + " marks.");

    const Argument& neutral = match[left ? "a" : "b"];
    std::string reason =
        fmt::format("{}, so the result is {}{}.",
                    neutral.node() == NodeId::None
                        ? "The other operand is " + printArgument(graph, neutral)
                        : fmt::format("{} is all {}", graph[neutral.node()].name, identity.neutral),
                    name, from.dtype == to.dtype ? "" : fmt::format(" as {}", nameOf(to.dtype)));
    replaceMatch(rewriter, match, OpBuilder(rewriter, match).cast(kept.node(), to.dtype));
    return fired(std::move(reason));
}

/// One for each operator, as in PyTorch.
Sweeps sweepsWith(const Counts& counts, Copies copies) {
    const auto shared = std::make_shared<const Copies>(std::move(copies));
    Sweeps sweeps;
    for (const Identity& identity : identities())
        sweeps.push_back(
            {Sweep::Order::Forward,
             {builtInRule(identity.rule, call(identity.target, {capture("a"), capture("b")}),
                          std::bind_front(removeIfNeutral, identity, counts, shared))}});
    return sweeps;
}

const Name kEmptyStrided = "torch.ops.aten.empty_strided.default";

/// The results on the meta device that are still computed.
std::vector<NodeId> metaResults(const Graph& graph, NodeId output) {
    std::vector<NodeId> results = graph.inputs(output);
    std::erase_if(results, [&](NodeId id) {
        const auto tensor = tensorOf(graph, id);
        const auto isNumber = [](const Sym& size) { return size.constant().has_value(); };
        return !tensor || tensor->device.text() != "meta" || graph[id].call.calls(kEmptyStrided) ||
               !tensor->stride || !std::ranges::all_of(tensor->shape, isNumber) ||
               !std::ranges::all_of(*tensor->stride, isNumber);
    });
    return results;
}

Outcome emptyTheResults(const Match& match, Rewriter& rewriter) {
    const Graph& graph = rewriter.graph();
    const std::vector<NodeId> results = metaResults(graph, match.anchor);
    if (results.empty()) return declined("No result is computed on the meta device.");
    Call output = graph[match.anchor].call;
    for (const NodeId result : results) {
        OpBuilder builder(rewriter, match);
        builder.inheritFrom(result);
        const TensorMeta tensor = builder[result];
        const NodeId empty = builder.add(
            kEmptyStrided,
            {builder.sizes(tensor.shape), builder.sizes(tensor.stride.value_or(Sizes()))},
            {{"dtype", literal::dtype(tensor.dtype)}, {"device", literal::device(tensor.device)}});
        output.mapNodes([&](NodeId id) { return id == result ? empty : id; });
    }
    rewriter.setCall(match.anchor, std::move(output));
    return fired("A result on the meta device has no values, so nothing need compute it.");
}

}  // namespace

Sweep removeNoOps(const Counts& counts) {
    Sweep sweep{Sweep::Order::Forward};
    for (const Sweep& each : sweepsWith(counts, Copies())) sweep.rules.push_back(each.rules[0]);
    sweep.plan = [counts](const Graph& graph) {
        return sweepsWith(counts, copiesIn(graph, counts));
    };
    return sweep;
}

Sweep emptyMetaResults() {
    const Sweep emptying{Sweep::Order::Forward,
                         {builtInRule("meta_result", outputPattern(), emptyTheResults)}};
    Sweep sweep = emptying;
    sweep.plan = [emptying](const Graph& graph) {
        const bool any = std::ranges::any_of(graph.subgraphs(), [&](SubgraphId subgraph) {
            return graph.size(subgraph) > 0 && !metaResults(graph, graph.last(subgraph)).empty();
        });
        return any ? Sweeps{emptying, eliminateDeadCode()[0]} : Sweeps{emptying};
    };
    return sweep;
}

}  // namespace fxlens
