#include "core/rewrite/pattern/GuardedRule.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/base/Diagnostic.h"
#include "core/base/Strings.h"
#include "core/ir/Origin.h"
#include "core/ir/print/ReadablePrinter.h"
#include "core/ops/Registry.h"

namespace fxlens {
namespace {

/// Inductor's own `is_mutation_op`, which no match may span. It goes by names where there is no
/// schema, and so misses `x += y`; for what a call really writes, see Effects.
bool isInductorMutation(const Graph& graph, const Call& call) {
    if (const Operator* op = operatorOf(call)) return op->schema.isMutable();
    if (call.op != Op::CallFunction && call.op != Op::CallMethod) return false;
    if (const Operator* op = declaredOperator(graph, call.target)) return op->schema.isMutable();
    // PyTorch exempts this one alone, and not its second version.
    if (higherOrderName(call) == "auto_functionalized") return false;
    if (const Argument* out = call.kwarg("out"); out && !out->isNone()) return true;
    // An unknown overload such as mylib.scale_.default is named by its middle part.
    const auto parts = split(call.shortTarget(), '.');
    const bool overload = call.target.text().starts_with("torch.ops.") && parts.size() == 3;
    const std::string_view name = overload ? parts[1] : parts.back();
    if (name.ends_with("__")) return false;
    return name.ends_with('_') || std::ranges::any_of(split(name, '_'), [](std::string_view word) {
               return word == "set" || word == "enter" || word == "exit" || word == "seed";
           });
}

/// The mutation that splits the matched nodes into different regions, or None.
NodeId mutationWithin(const Graph& graph, const std::vector<NodeId>& nodes) {
    const auto [first, last] =
        std::ranges::minmax(nodes, [&](NodeId a, NodeId b) { return graph.precedes(a, b); });
    for (NodeId id = last; id != first; id = graph.previous(id))
        if (isInductorMutation(graph, graph[id].call)) return id;
    return NodeId::None;
}

NodeId onAnotherStream(const Graph& graph, const Match& match) {
    const Origin& anchor = graph[match.anchor].origin;
    const auto other = std::ranges::find_if(match.nodes, [&](NodeId id) {
        const Origin& origin = graph[id].origin;
        return origin.tags != anchor.tags && placementOf(origin) != placementOf(anchor);
    });
    return other == match.nodes.end() ? NodeId::None : *other;
}

bool inductorFallsBack(const Graph& graph, NodeId id) {
    const auto isUnsupported = [&](NodeId node) {
        const TensorMeta* tensor = graph[node].stated.tensor();
        return tensor && (infoOf(tensor->dtype).category == DTypeInfo::Category::Complex ||
                          tensor->device.text() == "meta");
    };
    if (graph[id].call.shortTarget() == "aten.view_as_complex.default") return false;
    return isUnsupported(id) || std::ranges::any_of(graph.inputs(id), isUnsupported);
}

/// The users of a node that would not be part of the match, if user counts were all that is wrong.
std::vector<NodeId> extraUsers(const Graph& graph, const Pattern& pattern, NodeId anchor,
                               NodeId node) {
    std::vector<MatchEvent> log;
    matchAt(graph, pattern, anchor, {.anyUsers = true, .log = &log});
    std::vector<NodeId> users = graph.users(node);
    for (const MatchEvent& move : log)
        if (move.found.node() == node) std::erase(users, move.user);
    return users;
}

}  // namespace

std::variant<Match, Miss> GuardedRule::check(const Graph& graph, NodeId anchor) const {
    auto result = matchAt(graph, rule.pattern, anchor);
    if (auto* mismatch = std::get_if<Mismatch>(&result))
        return missOf(graph, rule.pattern, anchor, std::move(*mismatch));
    if (auto miss = refusalOf(graph, std::get<Match>(result))) return std::move(*miss);
    return std::get<Match>(std::move(result));
}

std::optional<Miss> GuardedRule::refusalOf(const Graph& graph, const Match& match) const {
    if (guarded && rule.rewrite) {
        if (inductorFallsBack(graph, match.anchor))
            return Miss{MissReason::UnsupportedType, match.anchor,
                        "Inductor's matcher skips nodes with complex or meta tensors."};
        if (const NodeId id = mutationWithin(graph, match.nodes); id != NodeId::None)
            return Miss{MissReason::MutationRegion,
                        id,
                        "The match would span the mutation " + graph[id].name + ".",
                        0,
                        {id}};
        if (const NodeId id = onAnotherStream(graph, match); id != NodeId::None)
            return Miss{MissReason::StreamBoundary,
                        id,
                        fmt::format("{} runs on {}, and {} on {}.", graph[id].name,
                                    placementOf(graph[id].origin), graph[match.anchor].name,
                                    placementOf(graph[match.anchor].origin)),
                        0,
                        {id}};
    }
    try {
        return rule.check ? rule.check(match, graph) : std::nullopt;
    } catch (const InputError& error) {
        return Miss{MissReason::Error, match.anchor, error.what(), error.line()};
    }
}

std::variant<Outcome, Miss> GuardedRule::rewrite(Rewriter& rewriter, const Match& match) const {
    if (!rule.rewrite) return fired("It matches " + counted(match.nodes.size(), "node") + ".");
    try {
        Outcome outcome = rule.rewrite(match, rewriter);
        if (outcome.fired) return outcome;
        return Miss{MissReason::Declined, match.anchor, std::move(outcome.reason)};
    } catch (const InputError& error) {
        return Miss{MissReason::Error, match.anchor, error.what(), error.line()};
    }
}

std::variant<std::string, Miss> GuardedRule::run(Rewriter& rewriter, NodeId anchor) const {
    auto result = check(rewriter.graph(), anchor);
    if (auto* miss = std::get_if<Miss>(&result)) return std::move(*miss);
    auto attempt = rewrite(rewriter, std::get<Match>(result));
    if (auto* miss = std::get_if<Miss>(&attempt)) return std::move(*miss);
    return std::move(std::get<Outcome>(attempt).reason);
}

Miss missOf(const Graph& graph, const Pattern& pattern, NodeId anchor, Mismatch mismatch) {
    Miss miss{mismatch.reason, mismatch.node, mismatch.message(graph)};
    if (mismatch.reason == MissReason::MultipleUsers)
        miss.culprits = extraUsers(graph, pattern, anchor, mismatch.node);
    miss.mismatch = std::move(mismatch);
    miss.pattern = pattern;
    return miss;
}

std::vector<ArgumentPair> argumentsSideBySide(const Graph& graph, const Miss& miss) {
    if (!miss.mismatch || miss.mismatch->reason == MissReason::MultipleUsers) return {};
    const Mismatch& mismatch = *miss.mismatch;
    const Call& call = graph[mismatch.node].call;
    const PatternExpr* part =
        mismatch.found.node() == mismatch.node ? mismatch.pattern : mismatch.parent;
    if (!part || part->kind != PatternExpr::Kind::Call || !part->accepts(call)) return {};

    const std::size_t positional = std::max(part->args.size(), call.args.size());
    std::vector<ArgumentPair> rows(positional + std::max(part->kwargs.size(), call.kwargs.size()));
    for (std::size_t i = 0; i < part->args.size(); ++i)
        rows[i].wanted = describe(*part->args[i], 0);
    for (std::size_t i = 0; i < call.args.size(); ++i)
        rows[i].found = printArgument(graph, call.args[i]);
    for (std::size_t i = 0; i < part->kwargs.size(); ++i)
        rows[positional + i].wanted =
            part->kwargs[i].first.text() + " = " + describe(*part->kwargs[i].second, 0);
    for (std::size_t i = 0; i < call.kwargs.size(); ++i)
        rows[positional + i].found = printArgument(graph, call.kwargs[i]);
    const std::vector<const PatternExpr*> operands = part->operands();
    for (std::size_t i = 0; i < rows.size(); ++i) {
        const std::size_t k = i < positional ? i : i - positional + part->args.size();
        const PatternExpr* operand = rows[i].wanted.empty() ? nullptr : operands[k];
        const bool isList = operand && operand->kind == PatternExpr::Kind::Sequence;
        rows[i].differs = part == mismatch.pattern
                              ? !operand || rows[i].found.empty() ||
                                    (isList && i < call.args.size() &&
                                     operand->args.size() != call.args[i].items().size())
                              : operand == mismatch.pattern ||
                                    (isList && std::ranges::count(operand->args, mismatch.pattern,
                                                                  &Pattern::get) > 0);
    }
    return rows;
}

}  // namespace fxlens
