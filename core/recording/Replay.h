#pragma once

#include "core/ir/History.h"
#include "core/readers/files/GraphFile.h"

namespace fxlens {

bool isRecording(const GraphFile& file);
/// Throws InputError unless the file is a recording or a workspace, and undamaged. One that a
/// killed process has left counts as undamaged.
void requireRecording(const GraphFile& file);

/// A graph's own copy of its history, at the start. `fxlens steps` lists the `line()` of each graph
/// in turn. A graph from any other kind of file has no steps.
History historyOf(GraphEntry& entry);

/// The graph after the first `steps` of its line. Throws InputError if there are fewer.
Graph graphAfter(GraphEntry& entry, std::size_t steps);

/// What a step did, with each node by its name: the one after the step, if it has one then.
struct NamedChange {
    std::string anchor;
    std::vector<std::string> added, removed, changed;
};

/// Moves the history from the step's parent to the step.
NamedChange takeAndName(History& history, StepId step);

}  // namespace fxlens
