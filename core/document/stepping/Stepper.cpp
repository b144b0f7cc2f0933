#include "core/document/stepping/Stepper.h"

#include <algorithm>

#include "core/ir/Lint.h"
#include "core/recording/Recording.h"
#include "core/rewrite/passes/Passes.h"

namespace fxlens {
namespace {

Pipeline firstPipeline(const Graph& graph) {
    return lint(graph).empty() ? cleanupPipeline() : parsePipeline("stable_topological_sort");
}

}  // namespace

Stepper::Stepper(Graph graph) : history_(std::move(graph)) {
    setPipeline(firstPipeline(history_.graph()));
}

Stepper::Stepper(std::shared_ptr<const RecordedGraph> recorded)
    : history_(recorded->history), recorded_(std::move(recorded)) {
    canReplay() ? replay() : setPipeline(firstPipeline(graph()));
}

bool Stepper::canReplay() const {
    return live_ || (recorded_ && (recorded_->steps > 0 || !recorded_->passes.empty()));
}

Bindings Stepper::hints() const { return recorded_ ? recorded_->hints : Bindings(); }

void Stepper::setSource(std::unique_ptr<StepSource> source) {
    source_ = std::move(source);
    lookAhead();
}

void Stepper::replay() {
    if (canReplay()) setSource(live_ ? stepsOf(recorded_, live_) : stepsOf(recorded_));
}

void Stepper::follow(std::shared_ptr<const RecordedGraph> soFar,
                     std::shared_ptr<LiveCompile> compile) {
    const StepId state = history_.current();
    // Copies of a graph share their declarations, so this is another object only if they are new.
    if (&soFar->history.graph().declarations() != &graph().declarations())
        history_ = soFar->history;
    history_.goTo(static_cast<StepId>(history_.size() - 1));
    while (history_.size() < soFar->history.size())
        history_.commit(soFar->history.step(static_cast<StepId>(history_.size())));
    history_.goTo(state);
    recorded_ = std::move(soFar);
    live_ = std::move(compile);
    replay();
}

void Stepper::resumeSearch(std::chrono::milliseconds budget) {
    source_->lookAhead(history_, breakpoints_, std::chrono::steady_clock::now() + budget);
}

void Stepper::apply() {
    if (!pending()) return;
    source_->apply(history_);
    lookAhead();
}

void Stepper::skip() {
    if (!pending()) return;
    source_->skip(history_);
    lookAhead();
}

bool Stepper::run(Name pass, std::chrono::milliseconds budget) {
    if (source_->awaitsChoice()) {
        source_->resume(!pass.empty());
        return false;
    }
    const auto deadline = std::chrono::steady_clock::now() + budget;
    while (pausedSearch() || (pending() && (pass.empty() || pending()->cause.pass == pass))) {
        if (pending())
            apply();
        else
            resumeSearch(budget);
        if (breakpointHit() || source_->awaitsChoice()) return false;
        if (std::chrono::steady_clock::now() >= deadline) return true;
    }
    return false;
}

void Stepper::commit(Step step) {
    history_.commit(std::move(step));
    lookAhead();
}

void Stepper::commitRun(StepId start, const RecordedGraph& run) {
    // Looking ahead after each step would use up the ids and names that Python has given to the
    // next step's nodes.
    history_.goTo(start);
    for (std::size_t at = 1; at <= run.steps; ++at)
        history_.commit(run.history.step(static_cast<StepId>(at)));
    const Pipeline rules = run.rulesBetween(StepId::Start, StepId::None);
    rules.empty() ? lookAhead() : setPipeline(rules);
}

void Stepper::goTo(StepId state) {
    history_.goTo(state);
    lookAhead();
}

std::vector<Answer> Stepper::answersAt(NodeId node, std::size_t misses) const {
    const std::vector<GuardedRule> guardedRules = guardedRulesOf(pipeline());
    std::vector<Answer> answers;
    std::unordered_map<const Rule*, Answer> plain;
    for (std::size_t i = 0; i < guardedRules.size(); ++i) {
        const Rule& rule = guardedRules[i].rule;
        plain[&rule] = {i, rule.name, source_->canFire(rule)};
        if (!rule.pattern->accepts(graph()[node].call)) continue;
        Rewriter guarded = rewriter();
        if (std::holds_alternative<Match>(dryRun(guarded, guardedRules[i], node)))
            answers.push_back(plain[&rule]);
    }
    for (NearMiss& near : missesAt(history_, node, guardedRules, misses)) {
        answers.push_back(plain[near.rule]);
        answers.back().near = std::move(near);
    }
    return answers;
}

void Stepper::set(const Breakpoint& breakpoint, bool on) {
    if (on != (std::ranges::count(breakpoints_, breakpoint) > 0)) toggle(breakpoint);
}

bool Stepper::toggle(const Breakpoint& breakpoint) {
    const bool on = std::erase(breakpoints_, breakpoint) == 0;
    if (on) breakpoints_.push_back(breakpoint);
    if (!pausedSearch()) lookAhead();
    return on;
}

const Breakpoint* Stepper::breakpointHit() const {
    return pending() ? firstHit(breakpoints_, history_, *pending()) : nullptr;
}

void Stepper::lookAhead() {
    source_->lookAhead(
        history_, breakpoints_,
        searchLimit_ ? std::chrono::steady_clock::now() + *searchLimit_ : Deadline::max());
}

}  // namespace fxlens
