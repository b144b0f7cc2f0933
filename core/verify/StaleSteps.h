#pragma once

#include "core/base/Progress.h"
#include "core/ir/History.h"
#include "core/ops/meta/Metadata.h"

namespace fxlens {

/// Finds the steps that leave a node stating other metadata than its inputs give. It works on a
/// history of its own, so it can run on any thread.
class StaleSteps {
public:
    explicit StaleSteps(History history)
        : history_(std::move(history)), metadata_(history_.graph()) {}
    /// Starts where `back` leads from a state, and shares its values rather than derive them.
    StaleSteps(Graph graph, Metadata metadata, const Edits& back);

    /// Follows the original history, which has got this step.
    void add(StepId parent, Step step);
    /// Looks at the steps that are new since the last call, and gives a line on each node that one
    /// of them made stale. Throws Cancelled.
    std::vector<std::pair<StepId, std::string>> find(const Progress& progress = {});

private:
    void goTo(StepId state);
    std::string staleAfter(StepId step);

    History history_;
    Metadata metadata_;
    std::size_t checked_ = 1;
};

}  // namespace fxlens
