#pragma once

#include "core/verify/Verifier.h"

namespace fxlens {

/// The judgements on all steps of a growing History, worked out in batches on another thread.
class VerdictBook {
public:
    /// Judges some steps and passes on each judgement. It holds all that it needs, so it may run on
    /// any thread. Throws Cancelled.
    using Batch = std::function<void(const Progress&, const std::function<void(Judgement)>&)>;

    /// Null until the step is judged.
    const Judgement* find(StepId step) const;
    std::size_t size() const { return judgements_.size(); }
    bool isComplete(const History& history) const { return size() + 1 >= history.size(); }

    /// The batch before must have ended, and all its judgements must have been added.
    Batch nextBatch(const History& history, const Bindings& hints);
    void add(Judgement judgement) { judgements_.push_back(std::move(judgement)); }

    /// Those of `history.line()`, as far as they are known.
    std::vector<Judgement> ofLine(const History& history) const;

private:
    struct Worker {
        std::optional<Verifier> verifier;
        StepId state = StepId::None;
    };

    std::vector<Judgement> judgements_;  ///< In the order of the steps' ids.
    std::shared_ptr<Worker> worker_ = std::make_shared<Worker>();
};

}  // namespace fxlens
