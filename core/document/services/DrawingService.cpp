#include "core/document/services/DrawingService.h"

#include <algorithm>

#include "core/ir/Rewriter.h"
#include "core/rewrite/explain/NearMiss.h"
#include "core/rewrite/pattern/PatternIndex.h"

namespace fxlens {
namespace {

constexpr std::size_t kMaxIdsUsedUp = 100'000, kMinNodesToPrepare = 100;
constexpr std::chrono::seconds kMaxTimeToMatch{3};

std::vector<NodeId> firingsIn(Graph& graph, SubgraphId subgraph, const Pipeline& pipeline,
                              const std::stop_token& stop) {
    const auto deadline = std::chrono::steady_clock::now() + kMaxTimeToMatch;
    const std::vector<GuardedRule> guardedRules = guardedRulesOf(pipeline);
    PatternIndex index;
    for (const GuardedRule& guarded : guardedRules) index.add(guarded.rule.pattern);
    std::vector<NodeId> anchors;
    std::vector<std::size_t> candidates;
    for (const NodeId id : graph.nodes(subgraph)) {
        if (stop.stop_requested() || std::chrono::steady_clock::now() > deadline) return {};
        index.candidatesAt(graph, id, candidates);
        const auto fires = [&](std::size_t number) {
            Rewriter rewriter(graph);
            try {
                return std::holds_alternative<Match>(dryRun(rewriter, guardedRules[number], id));
            } catch (const std::exception&) {
                return false;  // stepping reports a rule's errors
            }
        };
        if (std::ranges::any_of(candidates, fires)) anchors.push_back(id);
    }
    return anchors;
}

}  // namespace

DrawingService::DrawingService(Command layoutWorker, Listener listener)
    : listener_(std::move(listener)),
      engine_(std::move(layoutWorker)),
      thread_([this](const std::stop_token& shutdown) { work(shutdown); }) {}

DrawingService::~DrawingService() {
    const std::lock_guard lock(mutex_);
    waiting_.reset();
    currentJob_.request_stop();
}

DrawingService::Ticket DrawingService::request(const History& history, const Metadata& metadata,
                                               View view, LayoutMode mode,
                                               std::optional<Rules> rules) {
    const std::lock_guard lock(mutex_);
    // The edits of a job that never started are still owed to the replica.
    Job& job = waiting_ ? *waiting_ : waiting_.emplace(Job{});
    if (replicaState_ == StepId::None || idsUsedUp_ > kMaxIdsUsedUp) {
        job = {.newReplica = std::pair(history.graph(), metadata),
               .afresh = job.afresh || replicaState_ == StepId::None};
        idsUsedUp_ = 0;
    } else {
        std::ranges::move(history.route(replicaState_, history.current()),
                          std::back_inserter(job.edits));
    }
    replicaState_ = history.current();
    job.ticket = ++lastTicket_;
    job.view = std::move(view);
    job.last = LastStep(history.step(history.current()));
    job.rules = std::move(rules);
    job.hurry = mode == LayoutMode::Hurried;
    job.afresh = job.afresh || mode == LayoutMode::Afresh;
    currentJob_.request_stop();
    wakeUp_.notify_one();
    return job.ticket;
}

void DrawingService::work(const std::stop_token& shutdown) {
    std::unique_lock lock(mutex_);
    while (wakeUp_.wait(lock, shutdown, [this] { return waiting_.has_value(); }) && waiting_) {
        Job job = std::move(*waiting_);
        waiting_.reset();
        currentJob_ = std::stop_source();
        const std::stop_token stop = currentJob_.get_token();
        lock.unlock();
        draw(std::move(job), stop);
        lock.lock();
    }
}

void DrawingService::draw(Job job, const std::stop_token& stop) {
    if (job.newReplica) std::tie(replica_, metadata_) = std::move(*job.newReplica);
    replay(replica_, job.edits);
    metadata_.update(replica_, job.edits);
    if (job.afresh) engine_.forget();
    const Progress progress{stop, [&](double done) { listener_.progressed(job.ticket, done); }};
    try {
        listener_.drawn(job.ticket,
                        std::make_shared<const DrawingIndex>(engine_.layOut(
                            replica_, metadata_, job.view, job.last, progress, job.hurry)));
        if (replica_.size() > kMinNodesToPrepare) engine_.prepare();
        if (!job.rules) return;
        const std::size_t ids = replica_.idLimit();
        auto anchors = firingsIn(replica_, job.view.subgraph, job.rules->pipeline, stop);
        idsUsedUp_ += replica_.idLimit() - ids;
        if (!stop.stop_requested()) listener_.matched(job.ticket, std::move(anchors));
    } catch (const Cancelled&) {  // NOLINT(bugprone-empty-catch): a newer request is waiting
    }
}

}  // namespace fxlens
