#include "core/document/Coverage.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <string_view>
#include <utility>

#include "core/base/Strings.h"
#include "core/recording/Recording.h"
#include "core/rewrite/passes/Passes.h"

namespace fxlens {
namespace {

/// The stages of torch.compile that are no steps, each with what it does.
constexpr std::array<std::pair<std::string_view, std::string_view>, 4> kStagesBesidePasses{
    {{"dynamo", "tracing"},
     {"aot", "decompositions and the backward"},
     {"partition", "splitting forward from backward"},
     {"codegen", "lowering and kernels"}}};

bool isUsersOwn(const JudgedGraph& graph, StepId step) {
    const Cause& cause = graph.history.step(step).cause;
    const RecordedGraph* run = graph.recorded;
    if (!run || !run->isOfRun(step))
        return std::ranges::count(passCatalog(), cause.pass, &Pass::name) == 0;
    const std::size_t at = indexOf(step) - 1;
    if (const auto& rule = run->ruleOfStep[at]) return !rule->builtin;
    if (const std::size_t pass = run->passOfStep[at]; pass != kNoPass)
        return !run->passes[pass].builtin;
    // Outside torch.compile's stages, only the user's code edits a graph.
    return cause.stage.empty() || cause.pass.text() != "between passes";
}

}  // namespace

std::string Coverage::shortfallText() const {
    return isComplete() ? "" : "The answer is incomplete: " + joined(shortfalls, "; ") + ".";
}

std::string Coverage::stagesText() const {
    std::vector<std::string> parts;
    for (const auto& [stage, meaning] : kStagesBesidePasses)
        if (std::ranges::count(stagesNotLookedAt, stage) > 0)
            parts.push_back(fmt::format("{} ({})", stage, meaning));
    if (cacheHits > 0) parts.push_back("the passes of " + counted(cacheHits, "cached graph"));
    return parts.empty() ? "" : "Not looked at: " + joined(parts, ", ") + ".";
}

Coverage coverageOf(const std::vector<JudgedGraph>& graphs, const std::vector<Diagnostic>& problems,
                    const std::vector<MissingGraph>& gaps, bool strict) {
    Coverage coverage;
    std::size_t unchecked = 0;
    bool recorded = false;
    for (const JudgedGraph& graph : graphs) {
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
    for (const auto& [stage, meaning] : kStagesBesidePasses)
        coverage.stagesNotLookedAt.emplace_back(stage);
    coverage.cacheHits = static_cast<std::size_t>(
        std::ranges::count(gaps, MissingGraph::Cause::CacheHit, &MissingGraph::cause));
    return coverage;
}

std::string summaryWithoutFault(const std::vector<Verdict>& verdicts, const Coverage& coverage) {
    if (verdicts.empty() && coverage.isComplete()) return "There are no steps to verify yet.";
    return fmt::format("{} {} {}",
                       coverage.isComplete() ? "No step is found wrong." : coverage.shortfallText(),
                       tallyOf(verdicts), coverage.stagesText());
}

}  // namespace fxlens
