#include <fmt/format.h>

#include <algorithm>

#include "core/ir/print/ReadablePrinter.h"
#include "core/ops/Aliases.h"
#include "core/rewrite/passes/BuiltIn.h"
#include "core/rewrite/passes/FreeCopies.h"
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

bool isNeutral(const Graph& graph, const Argument& operand, double neutral,
               const std::function<bool(NodeId)>& counts) {
    if (operand.node() == NodeId::None) return operand.asNumber() == neutral;
    const Call& call = graph[operand.node()].call;
    return call.calls(target::kFull) && call.args.size() == 2 &&
           call.args[1].asNumber() == neutral && (!counts || counts(operand.node())) &&
           writersOf(graph, operand.node()).empty();
}

/// A write that makes the copy which the operator implies necessary, or None.
NodeId writeInTheWay(const Graph& graph, const FreeCopies* copies, NodeId kept, NodeId result) {
    if (copies && copies->isNeverWritten(result)) return NodeId::None;
    for (const NodeId user : graph.users(kept))
        if (writesTo(graph, user, kept)) return user;
    return copies && copies->contains(result) ? NodeId::None : writeBetween(graph, kept, result);
}

Outcome removeIfNeutral(const Identity& identity, const std::function<bool(NodeId)>& counts,
                        const std::shared_ptr<const FreeCopies>& copies, const Match& match,
                        Rewriter& rewriter) {
    const Graph& graph = rewriter.graph();
    const bool left = identity.commutes && isNeutral(graph, match["a"], identity.neutral, counts);
    if (!left && !isNeutral(graph, match["b"], identity.neutral, counts))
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
    if (const NodeId writer = writeInTheWay(graph, copies.get(), kept.node(), match.anchor);
        writer != NodeId::None)
        return declined(fmt::format("It acts as a copy of {}, which the write {} needs.", name,
                                    graph[writer].name));
    if (identity.target == target::kAdd && !(copies && copies->contains(match.anchor)) &&
        isLazilyNegated(graph, kept.node()))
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

Sweeps removeNoOps(const std::function<bool(NodeId)>& counts, const Graph* graph) {
    const auto operandLeft = [&](NodeId id) {
        const Call& call = (*graph)[id].call;
        const std::vector<NodeId>& inputs = graph->inputs(id);
        if (inputs.empty() || !(call.calls(target::kAdd) || call.calls(target::kSub) ||
                                call.calls(target::kMul) || call.calls(target::kDiv)))
            return NodeId::None;
        if (inputs.size() == 1 || counts(inputs[1])) return inputs[0];
        return counts(inputs[0]) ? inputs[1] : NodeId::None;
    };
    const auto copies =
        graph && counts ? std::make_shared<const FreeCopies>(*graph, operandLeft) : nullptr;
    Sweeps sweeps;
    for (const Identity& identity :
         {Identity{"add_zero", target::kAdd, 0, true}, Identity{"sub_zero", target::kSub, 0, false},
          Identity{"mul_one", target::kMul, 1, true}, Identity{"div_one", target::kDiv, 1, false}})
        sweeps.push_back(
            {Sweep::Order::Forward,
             {builtInRule(identity.rule, call(identity.target, {capture("a"), capture("b")}),
                          std::bind_front(removeIfNeutral, identity, counts, copies))}});
    return sweeps;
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
