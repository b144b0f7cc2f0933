#pragma once

#include "core/ir/History.h"
#include "core/ir/MemoryBudget.h"

/// Makes graphs and histories of edits that come from a file. These throw std::logic_error for an
/// edit that does not fit.
namespace fxlens::records {

/// Each id up to the largest costs memory, so a whole file may leave only so many unused.
class IdBudget {
public:
    void charge(const Graph& graph, const Edits& edits);

private:
    std::int64_t spare_ = static_cast<std::int64_t>(MemoryBudget::limit() / 1024);
};

/// Of insertions, in which a node may mention a later one.
Graph graphOf(std::string name, Edits insertions, IdBudget& budget);

/// Adds a new state. It may not be one that is there already.
void addStep(History& history, StepId parent, Step step, IdBudget& budget);

}  // namespace fxlens::records
