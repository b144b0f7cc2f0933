#pragma once

#include <iosfwd>
#include <vector>

#include "core/base/Json.h"
#include "core/recording/RunVerdicts.h"

namespace fxlens {

/// The part of `fxlens verify` that comes from the check of the run.
class RunReport {
public:
    /// Those of the file, in order; null for one that is not recorded.
    RunReport(std::vector<const RecordedGraph*> graphs, bool strict);

    /// Null if nothing is wrong.
    const RunFault* firstWrong() const { return faults_.empty() ? nullptr : faults_.data(); }
    /// `null` unless the run was checked.
    Json json() const;
    /// Each stage of each graph with its verdict.
    void printStages(std::ostream& out) const;
    void printFirstWrong(std::ostream& out) const;

private:
    bool wasChecked() const;
    Json jsonOf(const RunFault& fault) const;

    std::vector<const RecordedGraph*> graphs_;
    std::vector<RunFault> faults_;
};

}  // namespace fxlens
