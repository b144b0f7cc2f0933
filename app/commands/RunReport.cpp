#include "app/commands/RunReport.h"

#include <fmt/format.h>

#include <algorithm>
#include <ostream>
#include <utility>

#include "core/base/Strings.h"

namespace fxlens {
namespace {

Json nullIfEmpty(const std::string& text) { return text.empty() ? Json() : Json(text); }

std::string kernelName(const RecordedCheck& check, const RecordedGraph& graph) {
    return check.kernel ? graph.run.kernels[*check.kernel].name.text() : std::string();
}

}  // namespace

RunReport::RunReport(std::vector<const RecordedGraph*> graphs, bool strict)
    : graphs_(std::move(graphs)), faults_(faultsOfRun(graphs_, strict)) {}

bool RunReport::wasChecked() const {
    return std::ranges::any_of(
        graphs_, [](const RecordedGraph* graph) { return graph && fxlens::wasChecked(*graph); });
}

Json RunReport::jsonOf(const RunFault& fault) const {
    const RecordedCheck& check = *fault.check;
    const RecordedGraph& graph = *graphs_[fault.graph];
    const bool hasStep = check.lastStep != StepId::Start;
    const Cause cause = hasStep ? graph.history.step(check.lastStep).cause : Cause();
    return {{"stage", nameOf(check.stage)},
            {"graph", fault.graph},
            {"step", hasStep ? Json(indexOf(check.lastStep)) : Json()},
            {"pass", nullIfEmpty(cause.pass.text())},
            {"pattern", nullIfEmpty(cause.rule.text())},
            {"nodes", check.nodeNames},
            {"operators", check.operators},
            {"kernel", nullIfEmpty(kernelName(check, graph))},
            {"message", check.verdict.message},
            {"source", nullIfEmpty(check.source)},
            {"has_reproducer", !check.reproducer.empty()}};
}

Json RunReport::json() const {
    if (!wasChecked()) return {};
    Json stages = Json::array();
    for (std::size_t at = 0; at < graphs_.size(); ++at) {
        if (!graphs_[at]) continue;
        for (const StageVerdict& stage : stageVerdictsOf(*graphs_[at]))
            stages.push_back({{"graph", at},
                              {"stage", nameOf(stage.stage)},
                              {"verdict", nameOf(stage.verdict.kind)},
                              {"message", stage.verdict.message},
                              {"omitted", nullIfEmpty(stage.omitted)}});
    }
    return {{"first_wrong", faults_.empty() ? Json() : jsonOf(faults_.front())},
            {"stages", std::move(stages)}};
}

void RunReport::printStages(std::ostream& out) const {
    if (!wasChecked()) return;
    out << "In the run:\n";
    for (std::size_t at = 0; at < graphs_.size(); ++at) {
        if (!graphs_[at]) continue;
        std::vector<std::string> verdicts;
        std::string details;
        for (const StageVerdict& stage : stageVerdictsOf(*graphs_[at])) {
            verdicts.push_back(
                fmt::format("{} {}", nameOf(stage.stage), nameOf(stage.verdict.kind)));
            std::vector<std::string> said;
            if (stage.verdict.kind > Verdict::Kind::Rounding) said.push_back(stage.verdict.message);
            if (!stage.omitted.empty()) said.push_back(stage.omitted);
            if (!said.empty())
                details += fmt::format("      {}: {}\n", nameOf(stage.stage), joined(said, " "));
        }
        if (!verdicts.empty())
            out << fmt::format("  graph {}, {}: {}\n{}", at, graphs_[at]->name,
                               joined(verdicts, ", "), details);
    }
}

void RunReport::printFirstWrong(std::ostream& out) const {
    if (faults_.empty()) return;
    const RecordedCheck& check = *faults_.front().check;
    const RecordedGraph& graph = *graphs_[faults_.front().graph];
    out << fmt::format("The run first goes wrong in graph {} ({}), ", faults_.front().graph,
                       graph.name);
    if (check.stage == Stage::Pass && check.lastStep != StepId::Start)
        out << fmt::format("at step {} ({}).\n", indexOf(check.lastStep),
                           titleOf(graph.history, check.lastStep));
    else
        out << fmt::format("in {} ({}).\n", nameOf(check.stage), meaningOf(check.stage));
    for (const auto& [label, text] :
         {std::pair<const char*, std::string>{"operators", joined(check.operators, ", ")},
          {"kernel", kernelName(check, graph)},
          {"your line", check.source}})
        if (!text.empty()) out << fmt::format("    {}: {}\n", label, abbreviated(text, 300));
}

}  // namespace fxlens
