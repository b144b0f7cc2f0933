#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/recording/Recording.h"

/// What the check of a run comes to, for a step, for a stage and for the whole recording.
namespace fxlens {

/// Whether its process ran with `--check`.
bool wasChecked(const RecordedGraph& graph);

/// The verdict on a step, given the reference evaluator's. The run has the last word on what its
/// own tensors show. A fault that the reference evaluator finds on other inputs still stands.
Verdict withRun(const RecordedGraph& graph, StepId step, Verdict reference);

struct StageVerdict {
    Stage stage = Stage::Pass;
    Verdict verdict;
    std::string omitted;
    /// The most alarming of the stage's checks. Null if the graph was never called.
    const RecordedCheck* check = nullptr;
};

/// In the order of the stages. Empty unless the run was checked.
std::vector<StageVerdict> stageVerdictsOf(const RecordedGraph& graph);

struct RunFault {
    std::size_t graph = 0;  ///< An index into the list that was searched.
    const RecordedCheck* check = nullptr;
    /// The state that shows it: after the step, or else the run's first or last.
    StepId state = StepId::Start;
};

/// Those of all graphs, which may be null, in the order of compilation. With `strict`, caveats too.
std::vector<RunFault> faultsOfRun(const std::vector<const RecordedGraph*>& graphs,
                                  bool strict = false);

}  // namespace fxlens
