#pragma once

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "core/ir/History.h"
#include "core/layout/DrawingIndex.h"
#include "core/layout/LayoutEngine.h"
#include "core/ops/meta/Metadata.h"
#include "core/rewrite/driver/Pass.h"

namespace fxlens {

/// Draws on a thread of its own, from a replica that is moved by the edits of each step. A new
/// request cancels the one under way.
class DrawingService {
public:
    /// Counts requests, so that a listener can drop what is out of date.
    using Ticket = std::uint64_t;
    enum class LayoutMode : std::uint8_t {
        Usual,
        Hurried,  ///< Without dot.
        Afresh,   ///< With no regard for where things stood.
    };
    /// Passes whose matches are to be counted, and what keeps them alive.
    struct Rules {
        Pipeline pipeline;
        std::shared_ptr<const void> owner;
    };
    /// All are called on the service's thread.
    struct Listener {
        std::function<void(Ticket, double fraction)> progressed;
        std::function<void(Ticket, std::shared_ptr<const DrawingIndex>)> drawn;
        /// After `drawn`: where the rules can fire. None if that takes too long to find out.
        std::function<void(Ticket, std::vector<NodeId> anchors)> matched;
    };

    DrawingService(Command layoutWorker, Listener listener);
    ~DrawingService();

    /// The next request is of another history, and starts a new replica.
    void forgetGraph() { replicaState_ = StepId::None; }
    /// Draws the current state, which `metadata` is of, with its last change.
    Ticket request(const History& history, const Metadata& metadata, View view,
                   LayoutMode mode = LayoutMode::Usual, std::optional<Rules> rules = {});

private:
    struct Job {
        Ticket ticket = 0;
        std::optional<std::pair<Graph, Metadata>> newReplica;
        Edits edits;
        View view;
        LastStep last;
        std::optional<Rules> rules;
        bool hurry = false, afresh = false;
    };

    void work(const std::stop_token& shutdown);
    void draw(Job job, const std::stop_token& stop);

    StepId replicaState_ = StepId::None;
    Ticket lastTicket_ = 0;
    /// Rules that are tried on the replica use up its ids, so now and then it is made anew.
    std::atomic<std::size_t> idsUsedUp_ = 0;

    std::mutex mutex_;  ///< Guards the next two.
    std::optional<Job> waiting_;
    std::stop_source currentJob_;
    std::condition_variable_any wakeUp_;

    Listener listener_;
    LayoutEngine engine_;
    Graph replica_;
    Metadata metadata_;
    std::jthread thread_;
};

}  // namespace fxlens
