#include "core/recording/RunVerdicts.h"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>

#include "core/base/Strings.h"

namespace fxlens {
namespace {

using Kind = Verdict::Kind;

std::string stepsText(const RecordedCheck& check) {
    return check.firstStep == check.lastStep
               ? fmt::format("Step {}", indexOf(check.lastStep))
               : fmt::format("Steps {} to {}", indexOf(check.firstStep), indexOf(check.lastStep));
}

Verdict ofRun(const RecordedCheck& check) {
    Verdict verdict = check.verdict;
    if (check.firstStep != check.lastStep)
        verdict.message = stepsText(check) + " were run together. " + verdict.message;
    if (!check.omitted.empty()) verdict.message += " " + check.omitted;
    return verdict;
}

StageVerdict worstOf(Stage stage, const std::vector<const RecordedCheck*>& checks) {
    const RecordedCheck* worst = *std::ranges::max_element(
        checks, {}, [](const RecordedCheck* check) { return check->verdict.kind; });
    StageVerdict found{.stage = stage, .verdict = worst->verdict, .check = worst};
    if (stage == Stage::Pass && worst->lastStep != StepId::Start &&
        (checks.size() > 1 || worst->verdict.kind > Kind::Rounding))
        found.verdict.message = worst->verdict.kind == Kind::Equal
                                    ? "The results are the same."
                                    : stepsText(*worst) + ": " + worst->verdict.message;
    for (const RecordedCheck* check : checks)
        if (!contains(found.omitted, check->omitted))
            found.omitted += (found.omitted.empty() ? "" : " ") + check->omitted;
    return found;
}

StepId stateOf(const RecordedCheck& check, const RecordedGraph& graph) {
    if (check.stage < Stage::Pass) return StepId::Start;
    const bool isOfStep = check.stage == Stage::Pass && check.lastStep != StepId::Start;
    return isOfStep ? check.lastStep : static_cast<StepId>(graph.steps);
}

}  // namespace

bool wasChecked(const RecordedGraph& graph) { return graph.section && graph.section->checked; }

Verdict withRun(const RecordedGraph& graph, StepId step, Verdict reference) {
    const RecordedCheck* check = graph.isOfRun(step) ? graph.run.checkOf(step) : nullptr;
    if (graph.isPattern && graph.isOfRun(step) && reference.kind > Kind::Rounding)
        return {.kind = Kind::NotChecked,
                .message = "It is a library's pattern, which never runs."};
    if (!check || graph.isPattern) return reference;
    const Kind kind = check->verdict.kind;
    const bool isAlone = check->firstStep == check->lastStep;
    if (kind == Kind::NotChecked) {
        // The file holds no weights, so a difference may be just what new ones make up for.
        if (check->changedWeights && reference.kind > Kind::Rounding)
            return {.kind = Kind::NotChecked, .message = check->verdict.message};
        if (reference.kind == Kind::NotChecked)
            reference.message += " Nor could the run judge it. " + check->verdict.message;
        return reference;
    }
    if (kind > Kind::Rounding && step != check->lastStep && !check->changedWeights)
        return reference;
    // The file holds no weights, so the reference evaluator has judged other graphs than these.
    if (kind == Kind::Differs && step != check->lastStep)
        return {.kind = Kind::NotChecked,
                .message = stepsText(*check) + " change weights, and are wrong together.",
                .evidence = Verdict::Evidence::Run};
    if (kind == Kind::Differs || check->changedWeights || reference.byDesign) return ofRun(*check);
    if (reference.kind == Kind::Differs) {
        reference.message += " The run's own tensors do not show this.";
        if (!graph.isUsersStep(step)) reference.kind = Kind::Caveat;
        return reference;
    }
    if (reference.kind == Kind::Caveat && kind != Kind::Caveat) return reference;
    return isAlone || reference.kind == Kind::NotChecked ? ofRun(*check) : reference;
}

std::vector<StageVerdict> stageVerdictsOf(const RecordedGraph& graph) {
    std::vector<StageVerdict> stages;
    if (!wasChecked(graph)) return stages;
    for (const Stage stage :
         {Stage::Dynamo, Stage::Aot, Stage::Pass, Stage::Partition, Stage::Codegen}) {
        std::vector<const RecordedCheck*> checks;
        for (const RecordedCheck& check : graph.run.checks)
            if (check.stage == stage) checks.push_back(&check);
        if (!checks.empty()) stages.push_back(worstOf(stage, checks));
    }
    if (stages.empty() && (graph.steps > 0 || !graph.run.kernels.empty()))
        stages.push_back({.stage = graph.steps > 0 ? Stage::Pass : Stage::Codegen,
                          .verdict = {.kind = Kind::NotChecked,
                                      .message = "The run did not call this graph.",
                                      .evidence = Verdict::Evidence::Run}});
    return stages;
}

std::vector<RunFault> faultsOfRun(const std::vector<const RecordedGraph*>& graphs, bool strict) {
    std::vector<RunFault> faults;
    for (std::size_t at = 0; at < graphs.size(); ++at) {
        if (!graphs[at] || graphs[at]->isPattern) continue;
        for (const RecordedCheck& check : graphs[at]->run.checks)
            if (check.verdict.fails(strict))
                faults.push_back({at, &check, stateOf(check, *graphs[at])});
    }
    std::ranges::stable_sort(faults, {}, [](const RunFault& fault) {
        return std::tuple(fault.graph, fault.check->stage, fault.state);
    });
    return faults;
}

}  // namespace fxlens
