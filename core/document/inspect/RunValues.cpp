#include "core/document/inspect/RunValues.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/base/Strings.h"
#include "core/document/inspect/Faults.h"
#include "core/document/inspect/Kernels.h"
#include "core/ir/GraphAt.h"
#include "core/recording/Recording.h"

namespace fxlens {
namespace {

/// They part float32's rounding, its accumulation, a half type's rounding and its accumulation.
constexpr std::array<double, kScaleSteps - 1> kErrorLimits{1e-6, 1e-4, 1e-2, 1e-1};
constexpr std::size_t kMaxKernelsListed = 12;

/// Only the first state and the last have values. From a wrong step on, the last is the truer one.
StepId stateOfValues(const RunFindings& run, StepId at) {
    const bool isPastFault = std::ranges::any_of(run.checks, [&](const RecordedCheck& check) {
        return check.stage == Stage::Pass && check.verdict.fails() && check.lastStep <= at;
    });
    return isPastFault ? StepId::None : at;
}

StepId stateWith(const RunFindings& run, NodeId id, const ValueSummary* summary) {
    for (const auto& [state, summaries] : run.values)
        if (const auto found = summaries.find(id);
            found != summaries.end() && &found->second == summary)
            return state;
    return StepId::None;
}

std::string numberText(double number) { return fmt::format("{:.5g}", number); }

std::string errorText(double error) { return error == 0 ? "0" : fmt::format("{:.1e}", error); }

std::vector<Fact> valueFactsOf(const OpenGraph& open, NodeId id) {
    const RunFindings& run = *open.run;
    const StepId now = open.history().current();
    const ValueSummary* summary = run.valueOf(id, stateOfValues(run, now));
    if (!summary) return {};
    std::vector<Fact> facts;
    if (summary->min && summary->max)
        facts.push_back({"range", numberText(*summary->min) + " to " + numberText(*summary->max)});
    if (summary->mean) facts.push_back({"mean", numberText(*summary->mean)});
    if (summary->nans > 0) {
        const bool isFirst = std::ranges::count(firstNansOf(open), id) > 0;
        facts.push_back({.label = "NaNs",
                         .value = std::to_string(summary->nans),
                         .note = isFirst ? "they first appear here" : "",
                         .wrong = true});
    }
    if (summary->infinities > 0)
        facts.push_back({"infinities", std::to_string(summary->infinities)});
    if (summary->nans + summary->infinities == 0) facts.push_back({"NaN, inf", "none"});
    if (summary->error)
        facts.push_back(
            {.label = "error", .value = errorText(*summary->error), .note = "relative to float64"});
    if (const StepId state = stateWith(run, id, summary); state != now)
        facts.push_back({.label = "measured",
                         .note = state == StepId::Start
                                     ? "before the first step"
                                     : fmt::format("after step {}", indexOf(state))});
    if (open.stepper().recorded()->name == "joint" &&
        open.stepper().graph()[id].origin.phase != Phase::Forward)
        facts.push_back({.note = "The backward ran on made-up tangents here."});
    for (const RecordedCheck* check : faultsHere(open)) {
        if (check->stage == Stage::Pass || std::ranges::count(check->nodes, id) == 0) continue;
        facts.push_back({.note = check->stage == Stage::Codegen
                                     ? "These are the eager operator's values, not the kernel's."
                                     : "The run in float64 has this graph's fault too."});
        break;
    }
    return facts;
}

std::vector<Fact> kernelFactsOf(const RunFindings& run, NodeId id) {
    std::vector<Fact> facts;
    for (const std::size_t at : run.kernelsOf(id)) {
        const bool wrong = isToBlame(run, at);
        facts.push_back({.label = "name",
                         .value = abbreviated(run.kernels[at].name.text(), 200),
                         .note = wrong ? "wrong" : timeText(run.kernels[at]),
                         .wrong = wrong});
        if (facts.size() == kMaxKernelsListed) break;
    }
    return facts;
}

std::vector<NodeId> firstNansIn(const Graph& graph, const RunFindings& run, StepId state) {
    std::vector<NodeId> first;
    std::vector<bool> hasNans(graph.idLimit());
    for (const SubgraphId subgraph : graph.subgraphs()) {
        for (const NodeId id : graph.nodes(subgraph)) {
            const bool inherits = std::ranges::any_of(
                graph.inputs(id), [&](NodeId input) { return hasNans[indexOf(input)]; });
            // A tuple has no summary, and passes on what its inputs have.
            const ValueSummary* summary = run.valueOf(id, state);
            hasNans[indexOf(id)] = summary ? summary->nans > 0 : inherits;
            // Memory that nothing has written may hold anything.
            if (hasNans[indexOf(id)] && !inherits &&
                !contains(graph[id].call.target.text(), "empty"))
                first.push_back(id);
        }
    }
    return first;
}

bool hasNans(const std::unordered_map<NodeId, ValueSummary>& summaries) {
    return std::ranges::any_of(summaries, [](const auto& each) { return each.second.nans > 0; });
}

}  // namespace

std::vector<FactSection> runFactsOf(const OpenGraph& open, NodeId id) {
    if (!open.run) return {};
    std::vector<FactSection> sections{{"Values in the run", valueFactsOf(open, id)},
                                      {std::string(kKernelSection), kernelFactsOf(*open.run, id)}};
    std::erase_if(sections, [](const FactSection& section) { return section.facts.empty(); });
    return sections;
}

Coloring errorsOf(const OpenGraph& open) {
    Coloring coloring{ColorBy::Error, "Error relative to float64"};
    if (!open.run || open.run->values.empty()) {
        coloring.title += ": known only in a checked run";
        return coloring;
    }
    const Graph& graph = open.stepper().graph();
    const StepId state = stateOfValues(*open.run, open.history().current());
    for (const SubgraphId subgraph : graph.subgraphs()) {
        for (const NodeId id : graph.nodes(subgraph)) {
            const ValueSummary* summary = open.run->valueOf(id, state);
            if (summary && summary->nans > 0)
                coloring.marks[id] = {kScaleSteps - 1, "NaN"};
            else if (summary && summary->error)
                coloring.marks[id] = {static_cast<std::size_t>(
                                          std::ranges::lower_bound(kErrorLimits, *summary->error) -
                                          kErrorLimits.begin()),
                                      errorText(*summary->error)};
        }
    }
    for (const double limit : kErrorLimits)
        coloring.legend.push_back(fmt::format("up to {:.0e}", limit));
    coloring.legend.push_back(fmt::format("over {:.0e}, or NaN", kErrorLimits.back()));
    return coloring;
}

std::vector<NodeId> firstNansOf(const OpenGraph& open) {
    if (!open.run || std::ranges::none_of(open.run->values,
                                          [](const auto& each) { return hasNans(each.second); }))
        return {};
    return firstNansIn(open.stepper().graph(), *open.run,
                       stateOfValues(*open.run, open.history().current()));
}

std::optional<GraphLink> firstNanIn(const Document& document) {
    const OpenFile& file = document.shownFile();
    for (std::size_t at = 0; at < file.graphs.size(); ++at) {
        const auto& open = file.graphs[at];
        if (!open || !open->run) continue;
        for (const auto& [state, summaries] : open->run->values) {
            if (!hasNans(summaries)) continue;
            const auto first = firstNansIn(graphAt(open->history(), state), *open->run, state);
            if (!first.empty()) return GraphLink{open, file.entries[at].name, state, first.front()};
        }
    }
    return std::nullopt;
}

}  // namespace fxlens
