#include "core/document/inspect/RunFirings.h"

#include <algorithm>
#include <map>
#include <unordered_map>
#include <utility>

#include "core/base/Strings.h"
#include "core/ir/print/Annotation.h"
#include "core/ir/print/ReadablePrinter.h"
#include "core/rewrite/explain/MatchReport.h"

namespace fxlens {
namespace {

std::string kindOf(const Graph& graph, const Argument& value) {
    const auto each = [&](const Argument& item) { return kindOf(graph, item); };
    if (value.isSequence()) return "[" + joined(value.items(), ", ", each) + "]";
    if (value.node() == NodeId::None) return printArgument(graph, value);
    const std::string summary = summaryOf(graph[value.node()].stated);
    return summary.empty() ? "a node" : summary;
}

/// If the recorded pattern does not say, they are what the matched nodes take from outside.
std::vector<std::pair<std::string, Argument>> captured(const Graph& graph, const Cause& cause,
                                                       const RecordedRule& rule) {
    if (rule.pattern) {
        const auto result = matchAt(graph, rule.pattern, cause.anchor, {.anyUsers = true});
        if (const Match* match = std::get_if<Match>(&result)) return capturesOf(*match);
    }
    std::vector<std::pair<std::string, Argument>> inputs;
    for (const NodeId id : cause.matched)
        if (graph.contains(id))
            for (const NodeId input : graph.inputs(id))
                if (std::ranges::count(cause.matched, input) == 0)
                    inputs.emplace_back(std::to_string(inputs.size()), Argument(input));
    return inputs;
}

void markOddOnes(std::vector<RunFiring>& firings) {
    std::map<std::string, std::map<std::string, std::size_t>> counts;
    for (const RunFiring& firing : firings)
        for (const FiringCapture& capture : firing.captures) ++counts[capture.name][capture.kind];
    std::map<std::string, std::string> usual;
    for (const auto& [name, kinds] : counts)
        for (const auto& [kind, count] : kinds)
            if (2 * count > firings.size()) usual[name] = kind;
    for (RunFiring& firing : firings)
        for (FiringCapture& capture : firing.captures)
            capture.isOdd = usual.contains(capture.name) && usual[capture.name] != capture.kind;
    std::ranges::stable_partition(firings, [](const RunFiring& firing) {
        return std::ranges::any_of(firing.captures, &FiringCapture::isOdd);
    });
}

}  // namespace

std::string RunFiring::oddText() const {
    std::vector<std::string> odd;
    for (const FiringCapture& capture : captures)
        if (capture.isOdd) odd.push_back(capture.text());
    return odd.empty() ? "" : "Unlike most, " + joined(odd, ", ");
}

std::vector<RuleFirings> firingsOf(const RecordedGraphs& graphs, const Progress& progress) {
    std::vector<RuleFirings> rules;
    std::unordered_map<Name, std::size_t> places;
    for (std::size_t at = 0; at < graphs.size(); ++at) {
        if (!graphs[at] || graphs[at]->isPattern || graphs[at]->steps == 0) continue;
        History history = graphs[at]->history;
        for (std::size_t done = 0; done < graphs[at]->steps; ++done) {
            progress.throwIfCancelled();
            const auto id = static_cast<StepId>(done + 1);
            const auto& rule = graphs[at]->ruleOfStep[done];
            if (!rule || history.step(id).edits.empty()) continue;
            history.goTo(static_cast<StepId>(done));
            const Graph& graph = history.graph();
            const Cause& cause = history.step(id).cause;
            if (!graph.contains(cause.anchor)) continue;
            RunFiring firing{at, id, graph[cause.anchor].name};
            for (const auto& [name, value] : captured(graph, cause, *rule))
                firing.captures.push_back(
                    {name, abbreviated(kindOf(graph, value), 120),
                     value.node() == NodeId::None ? "" : graph[value.node()].name});
            const auto [place, isNew] = places.try_emplace(rule->name, rules.size());
            if (isNew) rules.push_back({rule->name, rule->builtin});
            rules[place->second].firings.push_back(std::move(firing));
        }
    }
    for (RuleFirings& rule : rules) markOddOnes(rule.firings);
    std::ranges::stable_partition(rules, [](const RuleFirings& rule) { return !rule.builtin; });
    return rules;
}

}  // namespace fxlens
