#include "core/document/stepping/StepSource.h"

#include <algorithm>
#include <unordered_map>

#include "core/document/stepping/LiveCompile.h"

namespace fxlens {
namespace {

using Kind = Breakpoint::Kind;

StepId after(StepId state) { return static_cast<StepId>(indexOf(state) + 1); }

class PassSource final : public StepSource {
public:
    explicit PassSource(Pipeline pipeline) : pipeline_(std::move(pipeline)) {}

    void lookAhead(History& history, const std::vector<Breakpoint>& /*breakpoints*/,
                   Deadline deadline) override {
        auto known = positions_.find(history.current());
        if (known == positions_.end())
            known = positions_.emplace(history.current(), Position{PassRun(pipeline_)}).first;
        here_ = &known->second;
        if (pausedSearch()) here_->pending = here_->past.next(history, deadline);
    }
    const Step* pending() const override { return here_->pending ? &*here_->pending : nullptr; }
    void apply(History& history) override {
        if (here_->applied != StepId::None) return history.goTo(here_->applied);
        take(history, *pending());
        here_->applied = history.current();
    }
    void skip(History& history) override {
        Step skipped{pending()->cause};
        skipped.cause.skipped = true;
        take(history, std::move(skipped));
    }
    bool canSkip() const override { return true; }

    const PassRun* pausedSearch() const override {
        return pending() || here_->past.hasEnded() ? nullptr : &here_->past;
    }
    const Miss* error() const override { return here_->past.error(); }
    std::string_view endText() const override {
        return "The chosen passes have nothing to change.";
    }

    const Pipeline& pipeline() const override { return pipeline_; }
    const Pipeline* chosenPasses() const override { return &pipeline_; }
    bool canFire(const Rule& rule) const override { return rule.rewrite != nullptr; }
    std::vector<Breakpoint> places() const override {
        std::vector<Breakpoint> places;
        for (const auto& pass : pipeline_) places.push_back({Kind::Pass, pass->name});
        for (const GuardedRule& guarded : guardedRulesOf(pipeline_))
            if (canFire(guarded.rule)) places.push_back({Kind::Rule, guarded.rule.name});
        return places;
    }

private:
    /// Where the pipeline stands in a state.
    struct Position {
        PassRun past;  ///< Just after the pending firing, or where the search for it paused.
        /// Kept, so that coming back gives the new nodes the same ids and names.
        std::optional<Step> pending;
        bool resumed = false;           ///< Else the pipeline started afresh here.
        StepId applied = StepId::None;  ///< The state after `pending`, once that has been taken.
    };

    void take(History& history, Step step) {
        const auto known = positions_.find(history.commit(std::move(step)));
        if (known == positions_.end() || !known->second.resumed)
            positions_.insert_or_assign(history.current(), Position{here_->past, {}, true});
    }

    Pipeline pipeline_;
    std::unordered_map<StepId, Position> positions_;
    Position* here_ = nullptr;
};

class RecordingSource : public StepSource {
public:
    explicit RecordingSource(std::shared_ptr<const RecordedGraph> run) : run_(std::move(run)) {}

    /// Passes over firings that changed nothing, unless they hit a breakpoint.
    void lookAhead(History& history, const std::vector<Breakpoint>& breakpoints,
                   Deadline /*deadline*/) override {
        here_ = history.current();
        next_ = after(here_);
        while (run_->isIdle(next_) && !firstHit(breakpoints, history, history.step(next_)))
            next_ = after(next_);
        // On the user's own branch, the rules are those of the moment at which it left the run.
        StepId moment = here_;
        while (!run_->isOfRun(moment)) moment = history.parent(moment);
        pipeline_ = run_->rulesBetween(
            moment, moment == here_ ? static_cast<StepId>(indexOf(next_) - 1) : moment);
    }
    const Step* pending() const override {
        return run_->isOfRun(next_) ? &run_->history.step(next_) : nullptr;
    }
    void apply(History& history) override { history.goTo(next_); }
    std::string_view endText() const override {
        return run_->isOfRun(here_)
                   ? "The recorded run has no change left in this graph."
                   : "This is a branch of your own. Choose passes to step through it.";
    }

    const Pipeline& pipeline() const override { return pipeline_; }
    bool canFire(const Rule& /*rule*/) const override { return true; }
    std::string doubtAbout(Name rule, NodeId anchor) const override {
        return run_->doubtAbout(rule, anchor, here_);
    }
    std::vector<Breakpoint> places() const override {
        std::vector<Breakpoint> places;
        for (StepId at = after(StepId::Start); run_->isOfRun(at); at = after(at)) {
            const Cause& cause = run_->history.step(at).cause;
            places.insert(
                places.end(),
                {{Kind::Stage, cause.stage}, {Kind::Pass, cause.pass}, {Kind::Rule, cause.rule}});
        }
        std::erase_if(places, [](const Breakpoint& place) { return place.name.empty(); });
        return places;
    }
    std::optional<std::vector<NodeId>> firingsToCome(const Graph& graph) const override {
        std::vector<NodeId> anchors;
        for (StepId at = next_; run_->isOfRun(at); at = after(at))
            if (const Step& step = run_->history.step(at);
                !step.edits.empty() && graph.contains(step.cause.anchor))
                anchors.push_back(step.cause.anchor);
        return anchors;
    }

protected:
    const RecordedGraph& run() const { return *run_; }
    /// Whether no recorded change follows the state, which is one of the run's.
    bool isAtEnd() const { return run_->isOfRun(here_) && !run_->isOfRun(next_); }

private:
    std::shared_ptr<const RecordedGraph> run_;
    StepId here_ = StepId::Start, next_ = StepId::Start;
    Pipeline pipeline_;
};

class LiveSource final : public RecordingSource {
public:
    using Until = LiveLink::Until;

    LiveSource(std::shared_ptr<const RecordedGraph> soFar, std::shared_ptr<LiveCompile> compile)
        : RecordingSource(std::move(soFar)), compile_(std::move(compile)) {}

    bool awaitsChoice() const override {
        return isAtEnd() && compile_->stop && compile_->stop->graph.get() == &run();
    }
    const Step* pending() const override {
        return awaitsChoice() ? &compile_->stop->step : RecordingSource::pending();
    }
    void apply(History& history) override {
        awaitsChoice() ? compile_->resume(Until::Step) : RecordingSource::apply(history);
    }
    void skip(History& /*history*/) override {
        if (canSkip()) compile_->resume(Until::Step, true);
    }
    bool canSkip() const override { return awaitsChoice() && compile_->stop->canSkip; }
    void resume(bool toEndOfPass) override {
        compile_->resume(toEndOfPass ? Until::EndOfPass : Until::Breakpoint);
    }
    std::string_view endText() const override {
        if (!isAtEnd() || compile_->hasEnded) return RecordingSource::endText();
        return compile_->stop ? "The compile waits in another graph." : "The command is running.";
    }

    /// Also what has not had its turn yet, as far as that is known.
    std::vector<Breakpoint> places() const override {
        std::vector<Breakpoint> places{
            {Kind::Stage, "pre_grad"}, {Kind::Stage, "joint"}, {Kind::Stage, "post_grad"}};
        for (const RecordedPass& pass : run().passes) {
            if (pass.isUsers()) places.push_back({Kind::Pass, pass.name});
            for (const auto& rule : pass.rules) places.push_back({Kind::Rule, rule->name});
        }
        std::ranges::copy(RecordingSource::places(), std::back_inserter(places));
        return places;
    }

private:
    std::shared_ptr<LiveCompile> compile_;
};

}  // namespace

std::unique_ptr<StepSource> stepsOf(Pipeline pipeline) {
    return std::make_unique<PassSource>(std::move(pipeline));
}

std::unique_ptr<StepSource> stepsOf(std::shared_ptr<const RecordedGraph> recorded) {
    return std::make_unique<RecordingSource>(std::move(recorded));
}

std::unique_ptr<StepSource> stepsOf(std::shared_ptr<const RecordedGraph> soFar,
                                    std::shared_ptr<LiveCompile> compile) {
    return std::make_unique<LiveSource>(std::move(soFar), std::move(compile));
}

}  // namespace fxlens
