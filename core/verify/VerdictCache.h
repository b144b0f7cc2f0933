#pragma once

#include "core/verify/Verifier.h"

namespace fxlens {

/// The verdicts on all steps of a growing History, worked out in batches on another thread.
class VerdictCache {
public:
    /// Judges some steps and passes on each verdict. It holds all that it needs, so it may run on
    /// any thread. Throws Cancelled.
    using Batch = std::function<void(const Progress&, const std::function<void(Verdict)>&)>;

    /// Null until the step is judged.
    const Verdict* find(StepId step) const;
    std::size_t size() const { return verdicts_.size(); }
    bool isComplete(const History& history) const { return size() + 1 >= history.size(); }

    /// The batch before must have ended, and all its verdicts must have been added.
    Batch nextBatch(const History& history, const Bindings& hints);
    void add(Verdict verdict) { verdicts_.push_back(std::move(verdict)); }

    /// Those of `history.line()`, as far as they are known.
    std::vector<Verdict> ofLine(const History& history) const;

private:
    struct Worker {
        std::optional<Verifier> verifier;
        StepId state = StepId::None;
    };

    std::vector<Verdict> verdicts_;  ///< In the order of the steps' ids.
    std::shared_ptr<Worker> worker_ = std::make_shared<Worker>();
};

}  // namespace fxlens
