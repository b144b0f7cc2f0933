#pragma once

#include "core/base/Progress.h"
#include "core/layout/LevelPlacer.h"
#include "core/layout/Wiring.h"

namespace fxlens {

/// Draws the states of one graph. It remembers the groups and where things stood, so that a step
/// or a fold costs about one group and moves little.
class LayoutEngine {
public:
    /// `worker` is a command that runs `serveLayouts`.
    explicit LayoutEngine(Command worker,
                          std::chrono::milliseconds timeout = std::chrono::seconds(5))
        : placer_(std::move(worker), timeout) {}

    /// In a `hurry` it does without dot. Throws Cancelled.
    Drawing layOut(const Graph& graph, const Metadata& metadata, const View& view = {},
                   const LastStep& last = {}, const Progress& progress = {}, bool hurry = false);
    /// Call it before drawing another graph, or to tidy up after many steps.
    void forget();
    /// Starts the child process, so that the first group to need dot does not wait for that.
    void prepare() { placer_.prepare(); }

private:
    LevelPlacer placer_;
    RowCache rows_;
    std::map<SubgraphId, Grouping> groupings_;
};

}  // namespace fxlens
