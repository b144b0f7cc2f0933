#pragma once

#include <string>
#include <vector>

#include "core/readers/files/GraphFile.h"
#include "core/verify/Verifier.h"

namespace fxlens {

/// A graph with a verdict for each step of its `line()`.
struct JudgedGraph {
    const History& history;
    const RecordedGraph* recorded;  ///< Null unless it is from a recording or a workspace.
    std::vector<Verdict> verdicts;
};

/// How far a verification reaches, and so what "nothing differs" is worth.
struct Coverage {
    /// Why the answer is incomplete, as clauses: "the recording is cut off in line 7".
    std::vector<std::string> shortfalls;
    /// Among "dynamo", "aot", "partition" and "codegen".
    std::vector<std::string> stagesNotLookedAt;
    std::size_t cacheHits = 0;  ///< Compilations that ran no passes.
    /// Of a checked run: the graphs that it never called, and the stages that it judged in part.
    std::size_t graphsNotCalled = 0, stagesInPart = 0;
    /// The flag of `record` with which more would be looked at; or empty.
    std::string advice;
    /// What the check of the run says of its first fault, which need not be a step; or empty.
    std::string runFault;

    bool isComplete() const { return shortfalls.empty(); }
    /// "The answer is incomplete: ..."; or empty.
    std::string shortfallText() const;
    /// "Not looked at: ...", with the advice; or empty.
    std::string stagesText() const;
};

/// `problems` and `gaps` are those of the graphs' file. With `strict`, a step that is not checked
/// makes the answer incomplete even if it is PyTorch's or a built-in pass's.
Coverage coverageOf(const std::vector<JudgedGraph>& graphs, const std::vector<Diagnostic>& problems,
                    const std::vector<MissingGraph>& gaps, bool strict = false);

/// The whole answer in one line, for verdicts of which none differs or has a caveat.
std::string summaryWithoutFault(const std::vector<Verdict>& verdicts, const Coverage& coverage);

}  // namespace fxlens
