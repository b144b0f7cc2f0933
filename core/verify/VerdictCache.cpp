#include "core/verify/VerdictCache.h"

namespace fxlens {
namespace {

/// Copying the steps of a batch must not hold up the caller.
constexpr std::size_t kBatchSize = 1000;

struct Task {
    Edits approach;  ///< From the state after the task before.
    StepId id;
    Step step;
};

}  // namespace

const Verdict* VerdictCache::find(StepId step) const {
    return step != StepId::Start && indexOf(step) <= size() ? &verdicts_[indexOf(step) - 1]
                                                            : nullptr;
}

VerdictCache::Batch VerdictCache::nextBatch(const History& history, const Bindings& hints) {
    const auto start = worker_->verifier ? nullptr : std::make_shared<const Graph>(history.graph());
    if (start) worker_->state = history.current();
    const auto tasks = std::make_shared<std::vector<Task>>();
    StepId state = worker_->state;
    for (std::size_t i = size() + 1; i < history.size() && tasks->size() < kBatchSize; ++i) {
        const auto id = static_cast<StepId>(i);
        tasks->push_back({history.route(state, history.parent(id)), id, history.step(id)});
        state = id;
    }
    return [worker = worker_, start, hints, tasks](const Progress& progress,
                                                   const std::function<void(Verdict)>& passOn) {
        if (start) worker->verifier.emplace(*start, hints);
        for (const Task& task : *tasks) {
            progress.throwIfCancelled();
            worker->verifier->moveBy(task.approach);
            worker->state = task.id;
            try {
                passOn(worker->verifier->judge(task.step, progress));
            } catch (const Cancelled&) {
                throw;
            } catch (...) {
                worker->verifier.reset();  // its replicas may be halfway through the step
                throw;
            }
        }
    };
}

std::vector<Verdict> VerdictCache::ofLine(const History& history) const {
    std::vector<Verdict> known;
    for (const StepId id : history.line())
        if (const Verdict* verdict = find(id)) known.push_back(*verdict);
    return known;
}

}  // namespace fxlens
