#include "core/document/DrawingService.h"

#include <algorithm>

namespace fxlens {

DrawingService::DrawingService(Command layoutWorker, Listener listener)
    : listener_(std::move(listener)),
      engine_(std::move(layoutWorker)),
      thread_([this](const std::stop_token& shutdown) { work(shutdown); }) {}

DrawingService::~DrawingService() {
    const std::lock_guard lock(mutex_);
    waiting_.reset();
    currentJob_.request_stop();
}

DrawingService::Ticket DrawingService::request(const History& history, View view, Manner manner) {
    const std::lock_guard lock(mutex_);
    // The edits of a job that never started are still owed to the replica.
    Job& job = waiting_ ? *waiting_ : waiting_.emplace(Job{});
    if (replicaState_ == StepId::None)
        job = {.newReplica = history.graph()};
    else
        std::ranges::move(history.route(replicaState_, history.current()),
                          std::back_inserter(job.edits));
    replicaState_ = history.current();
    job.ticket = ++lastTicket_;
    job.view = std::move(view);
    job.last = LastStep(history.step(history.current()));
    job.hurry = manner == Manner::Hurried;
    job.afresh = job.afresh || manner == Manner::Afresh;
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
    if (job.newReplica) replica_ = std::move(*job.newReplica);
    replay(replica_, job.edits);
    if (job.newReplica)
        metadata_ = Metadata(replica_);
    else
        metadata_.update(replica_, job.edits);
    if (job.newReplica || job.afresh) engine_.forget();
    const Progress progress{stop, [&](double done) { listener_.progressed(job.ticket, done); }};
    try {
        listener_.drawn(job.ticket,
                        std::make_shared<const DrawingIndex>(engine_.layOut(
                            replica_, metadata_, job.view, job.last, progress, job.hurry)));
    } catch (const Cancelled&) {  // NOLINT(bugprone-empty-catch): a newer request is waiting
    }
}

}  // namespace fxlens
