#pragma once

#include <atomic>
#include <mutex>

#include "core/ir/History.h"
#include "core/layout/DrawingIndex.h"
#include "core/layout/LayoutEngine.h"
#include "core/ops/meta/Metadata.h"
#include "core/rewrite/driver/Pass.h"

namespace fxlens {

/// Draws from a replica that is moved by the edits of each step, so that another thread can do it.
class DrawingService {
public:
    enum class LayoutMode : std::uint8_t {
        Usual,
        Hurried,  ///< Without dot.
        Afresh,   ///< With no regard for where things stood.
    };

    explicit DrawingService(Command layoutWorker) : engine_(std::move(layoutWorker)) {}

    /// The next request is of another history, and starts a new replica.
    void forgetGraph() { replicaState_ = StepId::None; }
    /// Asks for the current state, which `metadata` is of, with its last change. The `draw` of an
    /// earlier request must have ended or been asked to stop.
    void request(const History& history, const Metadata& metadata, View view, LayoutMode mode);

    // For the other thread. Both throw Cancelled.

    /// Once for each request.
    std::shared_ptr<const DrawingIndex> draw(const Progress& progress);
    /// After `draw`: readies the next one, and finds where the rules can fire. None if that takes
    /// too long.
    std::vector<NodeId> firingsOf(const Pipeline& pipeline, const Progress& progress);

private:
    struct Job {
        std::optional<std::pair<Graph, Metadata>> newReplica;
        Edits edits;
        View view;
        LastStep last;

        bool hurry = false, afresh = false;
    };

    StepId replicaState_ = StepId::None;

    /// Rules that are tried on the replica use up its ids, so now and then it is made anew.
    std::atomic<std::size_t> idsUsedUp_ = 0;

    std::mutex mutex_;  ///< Guards `waiting_`.
    std::optional<Job> waiting_;

    LayoutEngine engine_;
    Graph replica_;
    Metadata metadata_;
    SubgraphId subgraph_ = SubgraphId::Root;
};

}  // namespace fxlens
