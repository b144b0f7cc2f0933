#include "core/document/Coverage.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>

#include "core/base/Strings.h"
#include "core/recording/RunVerdicts.h"
#include "core/rewrite/passes/Passes.h"

namespace fxlens {
namespace {

constexpr std::array kStagesBesidePasses{Stage::Dynamo, Stage::Aot, Stage::Partition,
                                         Stage::Codegen};

bool isPattern(const JudgedGraph& graph) { return graph.recorded && graph.recorded->isPattern; }

bool isUsersOwn(const JudgedGraph& graph, StepId step) {
    if (graph.recorded && graph.recorded->isOfRun(step)) return graph.recorded->isUsersStep(step);
    return std::ranges::count(passCatalog(), graph.history.step(step).cause.pass, &Pass::name) == 0;
}

/// Adds what the check of the run has left out, or all that it would cover.
void addRun(const std::vector<JudgedGraph>& graphs, bool strict, Coverage& coverage) {
    std::set<Stage> missing, failed;
    std::vector<const RecordedGraph*> checked;
    for (const JudgedGraph& graph : graphs) {
        if (isPattern(graph)) continue;
        if (!graph.recorded || !wasChecked(*graph.recorded)) {
            missing.insert(kStagesBesidePasses.begin(), kStagesBesidePasses.end());
            if (graph.recorded && graph.recorded->section && !graph.recorded->passes.empty())
                coverage.advice = "--check";
            continue;
        }
        checked.push_back(graph.recorded);
        if (graph.recorded->name == "pre_grad" && !graph.recorded->section->checkedTracing)
            missing.insert(Stage::Dynamo);
        for (const StageVerdict& stage : stageVerdictsOf(*graph.recorded)) {
            coverage.graphsNotCalled += stage.check ? 0 : 1;
            coverage.stagesInPart += stage.omitted.empty() || stage.stage == Stage::Pass ? 0 : 1;
            if (stage.check && stage.verdict.kind == Verdict::Kind::NotChecked &&
                stage.stage != Stage::Pass)
                failed.insert(stage.stage);
        }
    }
    if (checked.empty()) missing.insert(kStagesBesidePasses.begin(), kStagesBesidePasses.end());
    if (coverage.advice.empty() && !checked.empty() && missing.contains(Stage::Dynamo))
        coverage.advice = "--check-tracing";
    for (const Stage stage : kStagesBesidePasses) {
        if (missing.contains(stage) || failed.contains(stage))
            coverage.stagesNotLookedAt.emplace_back(nameOf(stage));
        if (failed.contains(stage))
            coverage.shortfalls.push_back(fmt::format("the run could not check {}", nameOf(stage)));
    }
    const auto hasVerdicts = [](const RecordedGraph* graph) { return !graph->run.checks.empty(); };
    if (coverage.graphsNotCalled > 0 && (strict || std::ranges::none_of(checked, hasVerdicts)))
        coverage.shortfalls.push_back("the run never called " +
                                      counted(coverage.graphsNotCalled, "graph"));
    if (strict && coverage.stagesInPart > 0)
        coverage.shortfalls.push_back(counted(coverage.stagesInPart, "stage") +
                                      " could be checked only in part");
    if (const std::vector<RunFault> faults = faultsOfRun(checked); !faults.empty())
        coverage.runFault =
            fmt::format("The run goes wrong in {}. {}", meaningOf(faults[0].check->stage),
                        faults[0].check->verdict.message);
}

}  // namespace

std::string Coverage::shortfallText() const {
    return isComplete() ? "" : "The answer is incomplete: " + joined(shortfalls, "; ") + ".";
}

std::string Coverage::stagesText() const {
    std::vector<std::string> parts;
    for (const Stage stage : kStagesBesidePasses)
        if (std::ranges::count(stagesNotLookedAt, nameOf(stage)) > 0)
            parts.push_back(fmt::format("{} ({})", nameOf(stage), meaningOf(stage)));
    if (stagesInPart > 0) parts.push_back("some results of " + counted(stagesInPart, "stage"));
    if (graphsNotCalled > 0)
        parts.push_back(counted(graphsNotCalled, "graph") + " that the run never called");
    if (cacheHits > 0) parts.push_back("the passes of " + counted(cacheHits, "cached graph"));
    if (parts.empty()) return {};
    return "Not looked at: " + joined(parts, ", ") + "." +
           (advice.empty() ? "" : " Record with " + advice + " to have the run itself judge more.");
}

Coverage coverageOf(const std::vector<JudgedGraph>& graphs, const std::vector<Diagnostic>& problems,
                    const std::vector<MissingGraph>& gaps, bool strict) {
    Coverage coverage;
    std::size_t unchecked = 0;
    bool recorded = false;
    for (const JudgedGraph& graph : graphs) {
        if (isPattern(graph)) continue;
        const std::vector<StepId> line = graph.history.line();
        for (std::size_t at = 0; at < graph.verdicts.size(); ++at)
            if (graph.verdicts[at].kind == Verdict::Kind::NotChecked &&
                (strict || isUsersOwn(graph, line[at])))
                ++unchecked;
        if (!graph.recorded || !graph.recorded->section) continue;
        recorded = true;
        if (const std::string& cut = graph.recorded->section->cutOff;
            !cut.empty() && coverage.isComplete())
            coverage.shortfalls.push_back(cut);
    }
    if (recorded && !problems.empty())
        coverage.shortfalls.push_back(
            fmt::format("the file is damaged at line {}", problems.front().line));
    if (unchecked > 0)
        coverage.shortfalls.push_back(fmt::format(
            "{}{} could not be checked", counted(unchecked, "step"), strict ? "" : " of your own"));
    addRun(graphs, strict, coverage);
    coverage.cacheHits = static_cast<std::size_t>(
        std::ranges::count(gaps, MissingGraph::Cause::CacheHit, &MissingGraph::cause));
    return coverage;
}

std::string summaryWithoutFault(const std::vector<Verdict>& verdicts, const Coverage& coverage) {
    if (!coverage.runFault.empty()) return coverage.runFault;
    if (verdicts.empty() && coverage.isComplete()) return "There are no steps to verify yet.";
    return fmt::format("{} {} {}",
                       coverage.isComplete() ? "No step is found wrong." : coverage.shortfallText(),
                       tallyOf(verdicts), coverage.stagesText());
}

}  // namespace fxlens
