#include "core/rewrite/explain/NearMiss.h"

#include <algorithm>
#include <map>
#include <unordered_set>

#include "core/rewrite/explain/Suggestions.h"

namespace fxlens {
namespace {

using Kind = PatternExpr::Kind;

/// So many calls do not fit by chance, however large the pattern is.
constexpr std::size_t kManyCalls = 5;

/// Counts the calls of a pattern that meet their operator, going on past those that do not.
class Fit {
public:
    explicit Fit(const Graph& graph) : graph_(graph) {}

    std::size_t of(const PatternExpr& pattern, NodeId anchor) {
        seen_.clear();
        return count(pattern.head(), anchor, kFaults);
    }

private:
    static constexpr int kFaults = 1;  ///< On the way down to any one part.

    std::size_t count(const PatternExpr& part, const Argument& found, int faults) {
        if (part.kind == Kind::ListOf && !found.items().empty())
            return count(*part.args[0], found.items()[0], faults);
        if (part.kind == Kind::Sequence) return countAll(part.args, found.items(), faults);
        if (!part.isCall() || found.node() == NodeId::None || std::ranges::count(seen_, &part) > 0)
            return 0;
        const Call& call = graph_[found.node()].call;
        const bool fits = part.accepts(call);
        if (!fits && (faults == 0 || call.args.empty())) return 0;
        // A node that stands between, such as a cast.
        if (const NodeId below = fits ? NodeId::None : call.args[0].node();
            below != NodeId::None && !seen_.empty() && part.accepts(graph_[below].call))
            return count(part, below, faults - 1);
        seen_.push_back(&part);
        faults -= fits ? 0 : 1;
        std::size_t operands = 0;
        if (fits && isCommutative(call) && part.args.size() == 2 && fitsBetterSwapped(part, call))
            operands = countAll(part.args, {call.args[1], call.args[0]}, faults);
        else
            operands = countAll(part.args, call.args, faults);
        for (const auto& [name, operand] : part.kwargs)
            if (const Argument* given = call.kwarg(name))
                operands += count(*operand, *given, faults);
        return operands + (fits ? 1 : 0);
    }

    std::size_t countAll(const std::vector<Pattern>& parts, const std::vector<Argument>& found,
                         int faults) {
        std::size_t sum = 0;
        for (std::size_t i = 0; i < std::min(parts.size(), found.size()); ++i)
            sum += count(*parts[i], found[i], faults);
        return sum;
    }

    bool fitsBetterSwapped(const PatternExpr& part, const Call& call) const {
        const auto meets = [&](std::size_t operand, std::size_t argument) {
            const NodeId id = call.args[argument].node();
            return id != NodeId::None && part.args[operand]->isCall() &&
                           part.args[operand]->accepts(graph_[id].call)
                       ? 1
                       : 0;
        };
        return meets(0, 1) + meets(1, 0) > meets(0, 0) + meets(1, 1);
    }

    const Graph& graph_;
    std::vector<const PatternExpr*> seen_;
};

/// The same from the matcher's own log, which also reaches further outputs.
std::size_t callsReached(const Graph& graph, const Pattern& pattern, NodeId anchor) {
    std::vector<MatchEvent> log;
    matchAt(graph, pattern, anchor, {.anyUsers = true, .log = &log});
    std::unordered_set<const PatternExpr*> calls;
    for (const MatchEvent& move : log)
        if (move.result == MatchEvent::Result::Fits && move.pattern->isCall())
            calls.insert(move.pattern);
    return calls.size();
}

struct Candidate {
    const GuardedRule* guarded;
    NodeId anchor;
    std::size_t fitted, total;
};

template <class Ranked>
bool fitsBetter(const Ranked& a, const Ranked& b) {
    return std::pair(a.fitted * b.total, a.fitted) > std::pair(b.fitted * a.total, b.fitted);
}

std::vector<Candidate> candidatesAmong(const Graph& graph, const std::vector<NodeId>& nodes,
                                       const std::vector<GuardedRule>& guardedRules,
                                       bool anyOfItsOperator, const Progress& progress) {
    std::vector<Candidate> candidates;
    Fit fit(graph);
    for (std::size_t i = 0; i < guardedRules.size(); ++i) {
        progress.report(i, guardedRules.size());
        const Pattern& pattern = guardedRules[i].rule.pattern;
        const auto total = static_cast<std::size_t>(
            std::ranges::count_if(partsOf(*pattern), &PatternExpr::isCall));
        const auto firstTotal = static_cast<std::size_t>(
            std::ranges::count_if(partsOf(pattern->head()), &PatternExpr::isCall));
        if (!anyOfItsOperator && (total == 0 || pattern->head().op == Op::Output)) continue;
        for (const NodeId id : nodes) {
            const bool accepted = pattern->accepts(graph[id].call);
            std::size_t fitted = fit.of(*pattern, id);
            if (pattern->kind == Kind::MultiOutput && fitted == firstTotal)
                fitted = std::max(fitted, callsReached(graph, pattern, id));
            const bool close = accepted
                                   ? fitted == total || (fitted > 1 && 2 * fitted >= firstTotal) ||
                                         fitted >= kManyCalls
                                   : fitted > 1 && fitted + 1 == total;
            // Two calls, of which the inner one differs, are close if that is their only fault.
            const bool half = accepted && total == 2 && !graph.inputs(id).empty() &&
                              graph[graph.inputs(id)[0]].call.op != Op::Placeholder;
            if (close || half || (accepted && anyOfItsOperator))
                candidates.push_back({&guardedRules[i], id, fitted, total});
        }
    }
    std::ranges::stable_sort(candidates, fitsBetter<Candidate>);
    return candidates;
}

std::vector<NearMiss> explain(History& history, const std::vector<Candidate>& candidates,
                              std::size_t limit, bool keepWeak, const Progress& progress) {
    std::vector<NearMiss> misses;
    for (const auto& [guarded, anchor, fitted, total] : candidates) {
        if (misses.size() == limit) break;
        progress.throwIfCancelled();
        auto result = [&] {
            Rewriter rewriter = history.rewriter();
            return dryRun(rewriter, *guarded, anchor);
        }();
        auto* miss = std::get_if<Miss>(&result);
        if (!miss) continue;
        const bool failed = miss->isError();
        std::string hint = failed ? "" : findSuggestion(history, *guarded, anchor);
        // Such a check is PyTorch's, which has not seen the changed graph.
        if (!hint.empty() && guarded->rule.check && !guarded->rule.rewrite)
            hint += " The rule's check was not run on that.";
        if (keepWeak || fitted > 1 || fitted == total || !hint.empty())
            misses.push_back(
                {&guarded->rule, anchor, std::move(*miss), fitted, total, std::move(hint)});
        if (failed) break;
    }
    std::ranges::stable_sort(misses, [](const NearMiss& a, const NearMiss& b) {
        return fitsBetter(a, b) || (!fitsBetter(b, a) && !a.hint.empty() && b.hint.empty());
    });
    return misses;
}

}  // namespace

std::variant<Match, Miss> dryRun(Rewriter& rewriter, const GuardedRule& guarded, NodeId anchor) {
    auto result = guarded.check(rewriter.graph(), anchor);
    if (const auto* match = std::get_if<Match>(&result); match && !guarded.rule.check) {
        auto outcome = guarded.rewrite(rewriter, *match);
        if (auto* miss = std::get_if<Miss>(&outcome)) return std::move(*miss);
    }
    return result;
}

std::vector<NearMiss> findNearMisses(History& history, SubgraphId subgraph,
                                     const std::vector<GuardedRule>& guardedRules,
                                     std::size_t limit, const Progress& progress) {
    const Graph& graph = history.graph();
    return explain(history,
                   candidatesAmong(graph, graph.nodes(subgraph), guardedRules, false, progress),
                   limit, false, progress);
}

std::vector<NearMiss> missesAt(History& history, NodeId node,
                               const std::vector<GuardedRule>& guardedRules, std::size_t limit) {
    return explain(history, candidatesAmong(history.graph(), {node}, guardedRules, true, {}), limit,
                   true, {});
}

std::string_view causeOf(const Miss& miss) {
    static const std::map<MissReason, std::string_view> headings{
        {MissReason::FunctionMismatch, "An operator differs"},
        {MissReason::MultipleUsers, "An inner node has another number of users"},
        {MissReason::ArgsStructure, "The arguments have another form"},
        {MissReason::ConstantArgs, "A constant differs"},
        {MissReason::KwargMismatch, "One name would capture two things"},
        {MissReason::RepeatedPatternDiffers, "A repeated part meets something else"},
        {MissReason::ExclusiveArgTwice, "Exclusive arguments coincide"},
        {MissReason::ListMismatch, "A list does not fit"},
        {MissReason::NoAnchor, "A further output is missing"},
        {MissReason::MutationRegion, "A mutation is in between"},
        {MissReason::StreamBoundary, "The nodes are on different streams"},
        {MissReason::UnsupportedType, "Inductor skips the node"},
        {MissReason::ExtraCheck, "The rule's check refuses"},
        {MissReason::Declined, "The rule declines"},
        {MissReason::Error, "The rule's code has an error"}};
    return miss.reason == MissReason::ExtraCheck && miss.mismatch
               ? "The second match, with real shapes and constants, fails"
               : headings.at(miss.reason);
}

std::map<NodeId, std::string_view> blameFor(const Miss& miss) {
    constexpr std::size_t kMost = 30;
    const bool users = miss.reason == MissReason::MultipleUsers;
    const bool mutation = miss.reason == MissReason::MutationRegion;
    std::map<NodeId, std::string_view> labels;
    if (miss.node != NodeId::None)
        labels[miss.node] = users                                   ? "has other users"
                            : miss.reason == MissReason::ExtraCheck ? "the check refuses"
                            : miss.mismatch                         ? "does not fit"
                                                                    : "refused here";
    for (const NodeId id : miss.culprits)
        if (labels.size() < kMost)
            labels[id] = users ? "extra user" : mutation ? "mutation in between" : "to blame";
    return labels;
}

}  // namespace fxlens
