#include "core/ops/Effects.h"

#include <algorithm>
#include <iterator>

#include "core/base/Strings.h"
#include "core/ir/Targets.h"
#include "core/ops/Aliases.h"
#include "core/ops/Callee.h"
#include "core/ops/Registry.h"

namespace fxlens {
namespace {

using enum Effects::Answer;

/// Gives `answer` about the nodes that an argument, or a whole call, mentions.
void note(const auto& operands, Effects::Answer answer, Effects::Answer& aspect,
          std::vector<NodeId>& nodes) {
    operands.forEachNode([&](NodeId id) {
        aspect = std::max(aspect, answer);
        nodes.push_back(id);
    });
}

/// As `out=` and `inplace=True` do: it writes to the operand and returns it.
void overwrite(Effects& effects, const Argument& operand) {
    effects.written.clear();
    effects.aliased.clear();
    note(operand, Yes, effects.writes, effects.written);
    note(operand, Yes, effects.aliases, effects.aliased);
}

bool isSet(const Argument& flag) { return !flag.isNone() && flag.asNumber() != 0.0; }

Effects unknownEffects(const Call& call) {
    Effects effects{.draws = Unknown, .other = Unknown};
    note(call, Unknown, effects.writes, effects.written);
    note(call, Unknown, effects.aliases, effects.aliased);
    return effects;
}

/// By the marks and names of the parameters. `op` is null for a function that only Python has.
Effects bySchema(const Call& call, const Schema& schema, const Operator* op) {
    static const Name inPlace = "inplace", maxNorm = "max_norm";
    static const std::array<Name, 4> switches{"train", "training", "use_input_stats", "dropout_p"};
    const auto is = [op](Name trait) { return op && op->is(trait); };
    const bool random = is(trait::kRandom), statistics = is(trait::kUpdatesStatistics);
    const bool view = (op && op->family == Family::View) || is(trait::kPassesThrough);
    Effects effects;
    if (is(trait::kCommunicates) || (op && op->schema.returnsNothing() && !schema.isMutable()))
        effects.other = Yes;
    const auto isMarked = [](const Schema::Parameter& p) {
        return p.aliased || p.written || p.name == inPlace || p.name == maxNorm;
    };
    if (!random && !statistics && !view && std::ranges::none_of(schema.parameters, isMarked))
        return effects;

    std::vector<const Argument*> given(schema.parameters.size());
    schema.bind(call.args, call.kwargs, given, Schema::Caller::Python);
    bool active = true;
    for (std::size_t i = 0; i < given.size(); ++i) {
        if (!given[i]) continue;
        const Schema::Parameter& parameter = schema.parameters[i];
        if (parameter.written) note(*given[i], Yes, effects.writes, effects.written);
        if (parameter.aliased && contains(schema.results, "Tensor("))
            note(*given[i], Yes, effects.aliases, effects.aliased);
        if (parameter.name == inPlace && isSet(*given[i]) && given[0])
            overwrite(effects, *given[0]);
        // F.embedding then scales the rows of its weight.
        if (parameter.name == maxNorm && isSet(*given[i]) && !operatorOf(call))
            note(call, Unknown, effects.writes, effects.written);
        if (std::ranges::count(switches, parameter.name) > 0 && given[i]->asNumber() == 0.0)
            active = false;
    }
    if (random && active) effects.draws = Yes;
    if (view && !effects.doesDraw() && effects.aliased.empty() && !given.empty() && given[0])
        note(*given[0], Yes, effects.aliases, effects.aliased);
    if (statistics && active) note(call, Unknown, effects.writes, effects.written);
    return effects;
}

/// PyTorch names what writes in place with one underscore at the end.
bool isNamedInPlace(const Callee& callee) {
    const auto parts = split(callee.name, '.');
    const std::string_view name =
        callee.home == Callee::Home::Registry && parts.size() > 1 ? parts[1] : parts.back();
    return name.ends_with('_') && !name.ends_with("__");
}

std::vector<SubgraphId> bodiesOf(const Graph& graph, const Call& call) {
    std::vector<SubgraphId> bodies;
    call.forEachNode([&](NodeId input) {
        if (const SubgraphId body = graph.subgraphNamedBy(input); body != SubgraphId::None)
            bodies.push_back(body);
    });
    return bodies;
}

/// What the bodies do to values of their own is no effect of the call.
Effects ofBodies(const Graph& graph, const Call& call) {
    std::vector<SubgraphId> bodies = bodiesOf(graph, call);
    if (bodies.empty()) return unknownEffects(call);
    Effects effects;
    bool writes = false;
    // Each nested body is visited once, however often it is called.
    for (std::size_t i = 0; i < bodies.size(); ++i) {
        std::ranges::copy(graph.children(bodies[i]), std::back_inserter(bodies));
        for (const NodeId id : graph.nodes(bodies[i])) {
            const Call& nested = graph[id].call;
            if (!higherOrderName(nested).empty() && !bodiesOf(graph, nested).empty()) continue;
            const Effects inner = effectsOf(graph, id);
            effects.draws = std::max(effects.draws, inner.draws);
            effects.other = std::max(effects.other, inner.other);
            writes = writes || std::ranges::any_of(inner.written, [&](NodeId written) {
                         const Op base = graph[baseOf(graph, written)].call.op;
                         return base == Op::Placeholder || base == Op::GetAttr;
                     });
        }
    }
    if (writes) note(call, Unknown, effects.writes, effects.written);
    note(call, Unknown, effects.aliases, effects.aliased);
    return effects;
}

Effects ofHigherOrder(const Graph* graph, const Call& call, std::string_view name) {
    if (!wrappedOperator(call).empty()) {
        // The operator writes to copies.
        const Name target = call.args[0].name();
        const Operator* op = calleeOf(Op::CallFunction, target).exact;
        if (!op && graph) op = declaredOperator(*graph, target);
        return {.draws = !op ? Unknown : op->is(trait::kRandom) ? Yes : No};
    }
    if (name == "inline_asm_elementwise" || name == "triton_kernel_wrapper_functional" ||
        name == "out_dtype")
        return {};
    if (name == "print") return {.other = Yes};
    Effects effects = graph ? ofBodies(*graph, call) : unknownEffects(call);
    if (name == "triton_kernel_wrapper_mutation") effects.writes = Yes;
    if (name == "with_effects" || name == "call_torchbind") effects.other = Yes;
    return effects;
}

/// Whether each call of an overload at most views its first operand; empty if its arguments decide.
/// Nearly all nodes are such calls, and fusion asks about hundreds for each GEMM.
std::optional<bool> onlyViews(Op kind, Name target) {
    const Callee& callee = calleeOf(kind, target);
    if (!callee.exact || callee.exact->name != callee.name) return std::nullopt;
    const Operator& op = *callee.exact;
    if (op.is(trait::kRandom) || op.is(trait::kUpdatesStatistics)) return std::nullopt;
    Call probe{kind, target};
    for (std::size_t i = 0; i < op.schema.parameters.size(); ++i)
        probe.args.emplace_back(static_cast<NodeId>(i));
    const Effects effects = bySchema(probe, op.schema, &op);
    if (op.schema.isMutable() || effects.other != No) return std::nullopt;
    if (effects.aliased.empty()) return false;
    return effects.aliased == std::vector{probe.args[0].node()} ? std::optional(true)
                                                                : std::nullopt;
}

Effects ofCall(const Graph* graph, const Call& call) {
    static const Name out = "out", inPlace = "inplace";
    if (call.op == Op::CallModule) return unknownEffects(call);
    if (call.op != Op::CallFunction && call.op != Op::CallMethod) return {};
    if (const auto views = perTarget<onlyViews>(call.op, call.target)) {
        if (!*views) return {};
        if (!call.args.empty() && call.args[0].node() != NodeId::None)
            return {.aliases = Yes, .aliased = {call.args[0].node()}};
    }
    const Callee& callee = calleeOf(call);
    const Operator* op = callee.namesake;
    if (!op) {
        if (const auto name = higherOrderName(call); !name.empty())
            return ofHigherOrder(graph, call, name);
        if (graph) op = declaredOperator(*graph, call.target);
    }
    Effects effects;
    if (op && (callee.signatures.empty() ||
               std::ranges::any_of(op->schema.parameters, &Schema::Parameter::aliased))) {
        effects = bySchema(call, op->schema, op);
    } else if (!callee.signatures.empty()) {
        effects = bySchema(call, callee.signatures[0].schema, op);
        if (call.calls(target::kGetAttr)) note(call, Unknown, effects.aliases, effects.aliased);
    } else if (callee.home != Callee::Home::Python) {
        effects = unknownEffects(call);
        const Argument* flag = call.kwarg(inPlace);
        if (((flag && isSet(*flag)) || isNamedInPlace(callee)) && !call.args.empty()) {
            overwrite(effects, call.args[0]);
            // Only PyTorch's own functions are sure to write to their first operand alone.
            if (callee.home != Callee::Home::Torch)
                note(call, Yes, effects.writes, effects.written);
        }
    }
    // Python picks the overload with `out` itself. A named overload's schema has said it all.
    const bool named = op && callee.home == Callee::Home::Registry && callee.overloads.size() <= 1;
    if (const Argument* given = call.kwarg(out); given && !given->isNone() && !named)
        overwrite(effects, *given);
    return effects;
}

}  // namespace

Effects effectsOf(const Call& call) { return ofCall(nullptr, call); }

Effects effectsOf(const Graph& graph, NodeId id) {
    const Call& call = graph[id].call;
    // An item is a view only of a tensor, or of what a list of views is of.
    if (call.calls(target::kGetItem)) {
        const NodeId list = call.args.empty() ? NodeId::None : call.args[0].node();
        if (list == NodeId::None) return {};
        const Node& source = graph[list];
        if (source.stated.tensor() || familyOf(source.call) == Family::View)
            return {.aliases = Yes, .aliased = {list}};
        return operatorOf(source.call) && !operatorOf(source.call)->schema.isMutable()
                   ? Effects()
                   : Effects{.aliases = Unknown, .aliased = {list}};
    }
    return ofCall(&graph, call);
}

bool hasSideEffects(const Graph& graph, NodeId id) {
    const Call& call = graph[id].call;
    if (call.op == Op::Placeholder || call.op == Op::Output) return true;
    const Effects effects = effectsOf(graph, id);
    // FX keeps whatever has the tag, even attention without dropout.
    const Operator* op = operatorOf(call);
    return effects.mayWrite() || effects.doesDraw() || effects.other != No ||
           (op && op->is(trait::kRandom));
}

}  // namespace fxlens
