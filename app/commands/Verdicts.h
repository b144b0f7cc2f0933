#pragma once

#include <iosfwd>

#include "app/commands/RunReport.h"
#include "app/commands/Subcommand.h"
#include "core/base/OutputFile.h"
#include "core/document/Coverage.h"

namespace fxlens {

Flag strictFlag();
Flag allowUncheckedFlag();
Flag reproducerFlag();

/// The verdicts on the steps of one or more graphs, in the order of `fxlens steps`.
class Verdicts {
public:
    /// Throws if the reproducer may not be written.
    explicit Verdicts(const Options& options);

    void add(History history, std::shared_ptr<const RecordedGraph> recorded = nullptr);
    void add(GraphFile& file);

    std::string json() const;
    /// Each step that is neither equal nor rounding, the counts, the stages of a checked run,
    /// the first wrong place, and what was not looked at.
    void print(std::ostream& out) const;
    /// Writes the reproducer if one was asked for. Throws ExitWith if anything is wrong, or if the
    /// answer is incomplete.
    void finish() const;

private:
    struct Line {
        History history;
        std::shared_ptr<const RecordedGraph> recorded;

        Bindings hints() const;
    };
    struct Place {
        std::size_t graph;
        StepId step;
    };

    Coverage coverage() const;
    RunReport run() const;
    /// Empty if there is none; standard error then says why.
    std::string reproducerScript() const;
    const Cause& causeOf(std::size_t index) const;
    std::string titleOf(std::size_t index) const;

    const Options& options_;
    std::optional<OutputFile> reproducer_;
    std::vector<MissingGraph> gaps_;
    std::vector<Line> lines_;
    std::vector<Place> places_;
    std::vector<Verdict> verdicts_;
    std::vector<std::string> stale_;  ///< For each step, a line on each node that it left stale.
};

}  // namespace fxlens
