#include "core/document/Stepper.h"

#include "core/ir/Lint.h"
#include "core/passes/Passes.h"

namespace fxlens {

Stepper::Stepper(Graph graph) : history_(std::move(graph)) {
    const bool sorted = lint(history_.graph()).empty();
    setPipeline(sorted ? cleanupPipeline() : parsePipeline("stable_topological_sort"));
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

bool Stepper::run(Name pass, std::chrono::milliseconds budget) {
    const auto deadline = std::chrono::steady_clock::now() + budget;
    while (pending_ && (pass.empty() || pending_->cause.pass == pass)) {
        apply();
        if (std::chrono::steady_clock::now() >= deadline) return true;
    }
    return false;
}

void Stepper::commit(Step step) {
    history_.commit(std::move(step));
    findPending();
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
