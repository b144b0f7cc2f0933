#pragma once

#include <iosfwd>

#include "app/commands/Subcommand.h"
#include "core/verify/Verifier.h"

namespace fxlens {

Flag strictFlag();
Flag reproducerFlag();

/// The verdicts on the steps of one or more graphs, in the order of `fxlens steps`.
class Verdicts {
public:
    explicit Verdicts(const Options& options) : options_(options) {}

    void add(History history, Bindings hints = {});

    std::string json() const;
    /// Each step that is neither equal nor rounding, the counts, and the first wrong step.
    void print(std::ostream& out) const;
    /// Writes the reproducer if one was asked for. Throws ExitWith if a step is wrong.
    void finish() const;

private:
    struct Line {
        History history;
        Bindings hints;
    };
    struct Place {
        std::size_t graph;
        StepId step;
    };

    const Cause& causeOf(std::size_t index) const;
    std::string titleOf(std::size_t index) const;

    const Options& options_;
    std::vector<Line> lines_;
    std::vector<Place> places_;
    std::vector<Verdict> verdicts_;
};

}  // namespace fxlens
