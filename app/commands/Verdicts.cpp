#include "app/commands/Verdicts.h"

#include <fmt/core.h>

#include <algorithm>
#include <iostream>

#include "core/base/ExitStatus.h"
#include "core/base/Files.h"
#include "core/base/Json.h"
#include "core/ir/GraphAt.h"
#include "core/verify/Counterexample.h"
#include "core/verify/Reproducer.h"

namespace fxlens {

Flag strictFlag() { return {"--strict", "Count a caveat as wrong too", &Options::strict}; }

Flag reproducerFlag() {
    return {"--reproducer", "Write a PyTorch script that shows the first wrong step's difference",
            &Options::reproducer};
}

void Verdicts::add(History history, Bindings hints) {
    std::ranges::move(judgeLine(history, hints), std::back_inserter(verdicts_));
    for (const StepId id : history.line()) places_.push_back({lines_.size(), id});
    lines_.push_back({std::move(history), std::move(hints)});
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
    return jsonLine({{"first_wrong", first ? Json(*first) : Json()}, {"steps", std::move(steps)}});
}

void Verdicts::print(std::ostream& out) const {
    for (std::size_t i = 0; i < verdicts_.size(); ++i)
        if (verdicts_[i].kind > Verdict::Kind::Rounding)
            out << fmt::format("{}: {}\n    {}\n", titleOf(i), nameOf(verdicts_[i].kind),
                               verdicts_[i].message);
    out << tallyOf(verdicts_) << '\n';
    if (const auto first = firstWrong(verdicts_, options_.strict))
        out << "The first wrong one is " << titleOf(*first) << ".\n";
}

void Verdicts::finish() const {
    const auto first = firstWrong(verdicts_, options_.strict);
    if (!options_.reproducer.empty()) {
        std::shared_ptr<const Counterexample> counterexample;
        if (first) {
            const auto& [history, hints] = lines_[places_[*first].graph];
            const StepId step = places_[*first].step;
            counterexample =
                Verifier(graphAt(history, history.parent(step)), hints).refute(history.step(step));
        }
        if (counterexample)
            writeFile(options_.reproducer, reproducerOf(*counterexample));
        else
            std::cerr << "No reproducer was written, as "
                      << (first ? "that step's fault does not lie in values.\n"
                                : "no step is wrong.\n");
    }
    if (first) throw ExitWith{exit_status::kCheckFailed};
}

}  // namespace fxlens
