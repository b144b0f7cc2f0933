#include "app/commands/Verdicts.h"

#include <fmt/format.h>

#include <algorithm>
#include <iostream>

#include "app/commands/GraphInOut.h"
#include "core/base/ExitStatus.h"
#include "core/base/HomeFolder.h"
#include "core/base/Json.h"
#include "core/base/Strings.h"
#include "core/ir/GraphAt.h"
#include "core/recording/Recording.h"
#include "core/recording/Replay.h"
#include "core/verify/Counterexample.h"
#include "core/verify/Reproducer.h"
#include "core/verify/StaleSteps.h"

namespace fxlens {

Flag strictFlag() { return {"--strict", "Count a caveat as wrong too", &Options::strict}; }

Flag allowUncheckedFlag() {
    return {"--allow-unchecked", "Exit with 0 instead of 4 if the answer is incomplete",
            &Options::allowUnchecked};
}

Flag reproducerFlag() {
    return {"--reproducer", "Write a PyTorch script that shows the first fault",
            &Options::reproducer};
}

Bindings Verdicts::Line::hints() const { return recorded ? recorded->hints : Bindings(); }

Verdicts::Verdicts(const Options& options) : options_(options) {
    if (!options.reproducer.empty())
        reproducer_ = claimOutput(options, options.reproducer, OutputFile::Kind::Reproducer);
}

void Verdicts::add(History history, std::shared_ptr<const RecordedGraph> recorded) {
    Line line{std::move(history), std::move(recorded)};
    std::ranges::move(judgeLine(line.history, line.hints()), std::back_inserter(verdicts_));
    const auto found = StaleSteps(line.history).find();
    std::map<StepId, std::string> stale(found.begin(), found.end());
    for (const StepId id : line.history.line()) {
        Verdict& verdict = verdicts_[places_.size()];
        if (line.recorded) verdict = withRun(*line.recorded, id, std::move(verdict));
        places_.push_back({lines_.size(), id});
        stale_.push_back(std::move(stale[id]));
    }
    lines_.push_back(std::move(line));
}

void Verdicts::add(GraphFile& file) {
    for (GraphEntry& entry : file.graphs) add(historyOf(entry), entry.recorded);
    gaps_ = file.gaps;
}

Coverage Verdicts::coverage() const {
    std::vector<JudgedGraph> graphs;
    graphs.reserve(lines_.size());
    for (const Line& line : lines_) graphs.push_back({line.history, line.recorded.get()});
    for (std::size_t i = 0; i < verdicts_.size(); ++i)
        graphs[places_[i].graph].verdicts.push_back(verdicts_[i]);
    return coverageOf(graphs, {}, gaps_, options_.strict);
}

RunReport Verdicts::run() const {
    std::vector<const RecordedGraph*> graphs;
    graphs.reserve(lines_.size());
    for (const Line& line : lines_) graphs.push_back(line.recorded.get());
    return {std::move(graphs), options_.strict};
}

const Cause& Verdicts::causeOf(std::size_t index) const {
    return lines_[places_[index].graph].history.step(places_[index].step).cause;
}

std::string Verdicts::titleOf(std::size_t index) const {
    const History& history = lines_[places_[index].graph].history;
    return fmt::format(
        "{}step {} ({})", lines_.size() > 1 ? fmt::format("graph {}, ", places_[index].graph) : "",
        history.depth(places_[index].step), fxlens::titleOf(history, places_[index].step));
}

std::string Verdicts::json() const {
    Json steps = Json::array();
    for (std::size_t i = 0; i < verdicts_.size(); ++i) {
        const Cause& cause = causeOf(i);
        steps.push_back({{"verdict", nameOf(verdicts_[i].kind)},
                         {"message", verdicts_[i].message},
                         {"evidence", nameOf(verdicts_[i].evidence)},
                         {"by_design", verdicts_[i].byDesign},
                         {"stale", stale_[i].empty() ? Json() : Json(stale_[i])},
                         {"graph", places_[i].graph},
                         {"step", lines_[places_[i].graph].history.depth(places_[i].step)},
                         {"pass", cause.pass.text()},
                         {"pattern", cause.rule.empty() ? Json() : Json(cause.rule.text())}});
    }
    const auto first = firstWrong(verdicts_, options_.strict);
    const Coverage covered = coverage();
    return jsonLine({{"first_wrong", first ? Json(*first) : Json()},
                     {"run", run().json()},
                     {"incomplete", covered.shortfalls},
                     {"not_looked_at", covered.stagesNotLookedAt},
                     {"steps", std::move(steps)}});
}

void Verdicts::print(std::ostream& out) const {
    for (std::size_t i = 0; i < verdicts_.size(); ++i)
        if (verdicts_[i].kind > Verdict::Kind::Rounding)
            out << fmt::format("{}: {}{}\n    {}\n", titleOf(i), nameOf(verdicts_[i].kind),
                               verdicts_[i].evidence == Verdict::Evidence::Run ? " in the run" : "",
                               verdicts_[i].message);
    for (std::size_t i = 0; i < stale_.size(); ++i)
        if (!stale_[i].empty())
            out << fmt::format("{} leaves stale metadata\n    {}\n", titleOf(i),
                               joined(split(stale_[i], '\n'), "\n    "));
    out << tallyOf(verdicts_) << '\n';
    const RunReport report = run();
    report.printStages(out);
    report.printFirstWrong(out);
    if (const RunFault* fault = report.firstWrong();
        fault && !fault->check->reproducer.empty() && !reproducer_)
        out << "    `--reproducer FILE.py` writes a script for it in plain PyTorch.\n";
    if (const auto first = firstWrong(verdicts_, options_.strict); first && !report.firstWrong())
        out << "The first wrong one is " << titleOf(*first) << ".\n";
    const Coverage covered = coverage();
    for (const std::string& sentence : {covered.shortfallText(), covered.stagesText()})
        if (!sentence.empty()) out << sentence << '\n';
}

std::string Verdicts::reproducerScript() const {
    const RunReport report = run();
    const RunFault* fault = report.firstWrong();
    if (fault && !fault->check->reproducer.empty())
        return withoutHomeFolders(fault->check->reproducer);
    const auto first = firstWrong(verdicts_, options_.strict);
    const char* cause =
        first ? "that step's fault does not lie in values" : "no step was found to differ";
    if (fault)
        cause = fault->check->changedWeights
                    ? "the fault lies in weights, which a recording does not hold"
                    : "the check of the run could make none; `fxlens steps` has its notes";
    if (first &&
        (!fault || (fault->check->stage == Stage::Pass && !fault->check->changedWeights))) {
        const Line& line = lines_[places_[*first].graph];
        const History& history = line.history;
        const StepId step = places_[*first].step;
        if (const auto counterexample =
                Verifier(graphAt(history, history.parent(step)), line.hints())
                    .refute(history.step(step)))
            return reproducerOf(*counterexample);
    }
    std::cerr << "No reproducer was written, as " << cause << ".\n";
    return {};
}

void Verdicts::finish() const {
    if (reproducer_)
        if (const std::string script = reproducerScript(); !script.empty())
            reproducer_->write(script);
    if (firstWrong(verdicts_, options_.strict) || run().firstWrong())
        throw ExitWith{exit_status::kCheckFailed};
    if (!options_.allowUnchecked && !coverage().isComplete())
        throw ExitWith{exit_status::kInconclusive};
}

}  // namespace fxlens
