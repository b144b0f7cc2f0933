#include "core/document/Stepper.h"

namespace fxlens {

Stepper::Stepper(Graph graph, Pipeline pipeline) : history_(std::move(graph)) {
    setPipeline(std::move(pipeline));
}

void Stepper::setPipeline(Pipeline pipeline) {
    pipeline_ = std::move(pipeline);
    bookmarks_.clear();
    findPending();
}

void Stepper::apply() {
    if (pending_) take(std::move(*pending_));
}

void Stepper::skip() {
    if (!pending_) return;
    Step skipped{std::move(pending_->cause)};
    skipped.cause.skipped = true;
    take(std::move(skipped));
}

void Stepper::goTo(StepId state) {
    history_.goTo(state);
    findPending();
}

std::vector<Verdict> Stepper::verdictsAt(NodeId node) {
    return fxlens::verdictsAt(history_, pipeline_, node);
}

void Stepper::take(Step step) {
    bookmarks_.insert_or_assign(history_.commit(std::move(step)), pastPending_);
    findPending();
}

void Stepper::findPending() {
    const auto bookmark = bookmarks_.find(history_.current());
    pastPending_ = bookmark != bookmarks_.end() ? bookmark->second : PassRun(pipeline_);
    pending_ = pastPending_.next(history_);
}

}  // namespace fxlens
