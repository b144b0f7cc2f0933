#include "core/document/services/DrawingService.h"

#include <algorithm>
#include <utility>

#include "core/ir/Rewriter.h"
#include "core/rewrite/explain/NearMiss.h"
#include "core/rewrite/pattern/PatternIndex.h"

namespace fxlens {
namespace {

constexpr std::size_t kMaxIdsUsedUp = 100'000, kMinNodesToPrepare = 100;
constexpr std::chrono::seconds kMaxTimeToMatch{3};

}  // namespace

void DrawingService::request(const History& history, const Metadata& metadata, View view,
                             LayoutMode mode) {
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

    job.view = std::move(view);
    job.last = LastStep(history.step(history.current()));

    job.hurry = mode == LayoutMode::Hurried;
    job.afresh = job.afresh || mode == LayoutMode::Afresh;
}

std::shared_ptr<const DrawingIndex> DrawingService::draw(const Progress& progress) {
    std::unique_lock lock(mutex_);
    progress.throwIfCancelled();  // or this would take a newer request's job
    Job job = std::exchange(waiting_, {}).value();
    lock.unlock();
    if (job.newReplica) std::tie(replica_, metadata_) = std::move(*job.newReplica);
    replay(replica_, job.edits);
    metadata_.update(replica_, job.edits);
    subgraph_ = job.view.subgraph;
    if (job.afresh) engine_.forget();
    return std::make_shared<const DrawingIndex>(
        engine_.layOut(replica_, metadata_, job.view, job.last, progress, job.hurry));
}

std::vector<NodeId> DrawingService::firingsOf(const Pipeline& pipeline, const Progress& progress) {
    if (replica_.size() > kMinNodesToPrepare) engine_.prepare();
    if (pipeline.empty()) return {};
    const auto deadline = std::chrono::steady_clock::now() + kMaxTimeToMatch;
    const std::vector<GuardedRule> guardedRules = guardedRulesOf(pipeline);
    PatternIndex index;
    for (const GuardedRule& guarded : guardedRules) index.add(guarded.rule.pattern);
    std::vector<NodeId> anchors;
    std::vector<std::size_t> candidates;
    for (const NodeId id : replica_.nodes(subgraph_)) {
        progress.throwIfCancelled();
        if (std::chrono::steady_clock::now() > deadline) return {};
        index.candidatesAt(replica_, id, candidates);
        const auto fires = [&](std::size_t number) {
            Rewriter rewriter(replica_);
            try {
                return std::holds_alternative<Match>(dryRun(rewriter, guardedRules[number], id));
            } catch (const std::exception&) {
                return false;  // stepping reports a rule's errors
            }
        };
        const std::size_t ids = replica_.idLimit();
        if (std::ranges::any_of(candidates, fires)) anchors.push_back(id);
        idsUsedUp_ += replica_.idLimit() - ids;
    }
    return anchors;
}

}  // namespace fxlens
