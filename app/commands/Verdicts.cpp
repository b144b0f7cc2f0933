#include "app/commands/Verdicts.h"

#include <fmt/core.h>

#include <algorithm>
#include <iostream>

#include "app/commands/GraphInOut.h"
#include "core/base/ExitStatus.h"
#include "core/base/Json.h"
#include "core/ir/GraphAt.h"
#include "core/recording/Recording.h"
#include "core/recording/Replay.h"
#include "core/verify/Counterexample.h"
#include "core/verify/Reproducer.h"

namespace fxlens {

Flag strictFlag() { return {"--strict", "Count a caveat as wrong too", &Options::strict}; }

Flag allowUncheckedFlag() {
    return {"--allow-unchecked", "Exit with 0 instead of 4 if the answer is incomplete",
            &Options::allowUnchecked};
}

Flag reproducerFlag() {
    return {"--reproducer", "Write a PyTorch script that shows the first wrong step's difference",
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
    for (const StepId id : line.history.line()) places_.push_back({lines_.size(), id});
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
                         {"by_design", verdicts_[i].byDesign},
                         {"graph", places_[i].graph},
                         {"step", lines_[places_[i].graph].history.depth(places_[i].step)},
                         {"pass", cause.pass.text()},
                         {"pattern", cause.rule.empty() ? Json() : Json(cause.rule.text())}});
    }
    const auto first = firstWrong(verdicts_, options_.strict);
    const Coverage covered = coverage();
    return jsonLine({{"first_wrong", first ? Json(*first) : Json()},
                     {"incomplete", covered.shortfalls},
                     {"not_looked_at", covered.stagesNotLookedAt},
                     {"steps", std::move(steps)}});
}

void Verdicts::print(std::ostream& out) const {
    for (std::size_t i = 0; i < verdicts_.size(); ++i)
        if (verdicts_[i].kind > Verdict::Kind::Rounding)
            out << fmt::format("{}: {}\n    {}\n", titleOf(i), nameOf(verdicts_[i].kind),
                               verdicts_[i].message);
    out << tallyOf(verdicts_) << '\n';
    if (const auto first = firstWrong(verdicts_, options_.strict))
        out << "The first wrong one is " << titleOf(*first) << ".\n";
    const Coverage covered = coverage();
    for (const std::string& sentence : {covered.shortfallText(), covered.stagesText()})
        if (!sentence.empty()) out << sentence << '\n';
}

void Verdicts::finish() const {
    const auto first = firstWrong(verdicts_, options_.strict);
    if (reproducer_) {
        std::shared_ptr<const Counterexample> counterexample;
        if (first) {
            const Line& line = lines_[places_[*first].graph];
            const History& history = line.history;
            const StepId step = places_[*first].step;
            counterexample = Verifier(graphAt(history, history.parent(step)), line.hints())
                                 .refute(history.step(step));
        }
        if (counterexample)
            reproducer_->write(reproducerOf(*counterexample));
        else
            std::cerr << "No reproducer was written, as "
                      << (first ? "that step's fault does not lie in values.\n"
                                : "no step was found to differ.\n");
    }
    if (first) throw ExitWith{exit_status::kCheckFailed};
    if (!options_.allowUnchecked && !coverage().isComplete())
        throw ExitWith{exit_status::kInconclusive};
}

}  // namespace fxlens
