#include "core/document/Stepper.h"

#include <algorithm>

#include "core/base/Strings.h"
#include "core/ir/Lint.h"
#include "core/recording/Recording.h"
#include "core/rewrite/passes/Passes.h"

namespace fxlens {
namespace {

Pipeline firstPipeline(const Graph& graph) {
    return lint(graph).empty() ? cleanupPipeline() : parsePipeline("stable_topological_sort");
}

const Breakpoint* firstHit(const std::vector<Breakpoint>& breakpoints, const Graph& graph,
                           const Cause& cause) {
    const auto hit = std::ranges::find_if(breakpoints, [&](const Breakpoint& breakpoint) {
        if (breakpoint.kind == Breakpoint::Kind::Rule) return breakpoint.name == cause.rule;
        return std::ranges::any_of(cause.matched, [&](NodeId id) {
            return breakpoint.kind == Breakpoint::Kind::Node
                       ? id == breakpoint.node
                       : graph[id].call.target == breakpoint.name;
        });
    });
    return hit == breakpoints.end() ? nullptr : &*hit;
}

/// The next recorded step that changes the graph or hits a breakpoint; past the run if none does.
StepId nextToReplay(const Stepper& stepper) {
    const History& history = stepper.history();
    auto next = static_cast<StepId>(indexOf(history.current()) + 1);
    while (stepper.recorded()->isIdle(next) &&
           !firstHit(stepper.breakpoints(), history.graph(), history.step(next).cause))
        next = static_cast<StepId>(indexOf(next) + 1);
    return next;
}

}  // namespace

std::string Breakpoint::text() const {
    const char* what = kind == Kind::Rule       ? "the rule "
                       : kind == Kind::Operator ? "the operator "
                                                : "the node ";
    return what + std::string(withoutPrefix(name.text(), "torch.ops."));
}

Stepper::Stepper(Graph graph) : history_(std::move(graph)) {
    setPipeline(firstPipeline(history_.graph()));
}

Stepper::Stepper(std::shared_ptr<const RecordedGraph> recorded)
    : history_(recorded->history), recorded_(std::move(recorded)) {
    canReplay() ? replay() : setPipeline(firstPipeline(graph()));
}

bool Stepper::canReplay() const {
    return recorded_ && (recorded_->steps > 0 || !recorded_->passes.empty());
}

void Stepper::replay() {
    if (!canReplay()) return;
    replaying_ = true;
    owner_ = recorded_;
    findRecorded();
}

void Stepper::setPipeline(Pipeline pipeline, std::shared_ptr<const void> owner) {
    replaying_ = false;
    positions_.clear();
    pipeline_ = std::move(pipeline);
    owner_ = std::move(owner);
    startAfreshIfNew();
}

const PassRun* Stepper::pausedSearch() const {
    return pending() || position().past.hasEnded() ? nullptr : &position().past;
}

void Stepper::resumeSearch(std::chrono::milliseconds budget) {
    if (!pausedSearch()) return;
    Position& here = positions_.at(history_.current());
    here.pending = here.past.next(history_, std::chrono::steady_clock::now() + budget);
}

void Stepper::apply() {
    if (!pending()) return;
    replaying_ ? goTo(nextToReplay(*this)) : take(*pending());
}

void Stepper::skip() {
    if (!pending() || replaying_) return;
    Step skipped{pending()->cause};
    skipped.cause.skipped = true;
    take(std::move(skipped));
}

bool Stepper::run(Name pass, std::chrono::milliseconds budget) {
    const auto deadline = std::chrono::steady_clock::now() + budget;
    while (pausedSearch() || (pending() && (pass.empty() || pending()->cause.pass == pass))) {
        if (pending())
            apply();
        else
            resumeSearch(budget);
        if (breakpointHit()) return false;
        if (std::chrono::steady_clock::now() >= deadline) return true;
    }
    return false;
}

void Stepper::commit(Step step) {
    history_.commit(std::move(step));
    startAfreshIfNew();
}

void Stepper::goTo(StepId state) {
    history_.goTo(state);
    startAfreshIfNew();
}

std::vector<RuleResult> Stepper::verdictsAt(NodeId node) {
    return fxlens::verdictsAt(history_, pipeline_, node);
}

std::vector<Answer> Stepper::answersAt(NodeId node, std::size_t misses) {
    const std::vector<GuardedRule> guardedRules = guardedRulesOf(pipeline_);
    std::vector<Answer> answers;
    std::unordered_map<const Rule*, Answer> plain;
    for (std::size_t i = 0; i < guardedRules.size(); ++i) {
        const Rule& rule = guardedRules[i].rule;
        plain[&rule] = {i, rule.name, rule.rewrite != nullptr || replaying_};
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

bool Stepper::toggle(const Breakpoint& breakpoint) {
    const bool set = std::erase(breakpoints_, breakpoint) == 0;
    if (set) breakpoints_.push_back(breakpoint);
    if (replaying_) findRecorded();
    return set;
}

const Breakpoint* Stepper::breakpointHit() const {
    if (!pending()) return nullptr;
    if (!replaying_ || breakpoints_.empty())
        return firstHit(breakpoints_, graph(), pending()->cause);
    // A recorded change outside a rule has no match, so what it touches stands in.
    Cause cause = pending()->cause;
    const Change change = changeOf(*pending());
    for (const auto* nodes : {&change.added, &change.removed, &change.changed})
        if (cause.rule.empty()) std::ranges::copy(*nodes, std::back_inserter(cause.matched));
    return firstHit(breakpoints_, graph(), cause);
}

void Stepper::take(Step step) {
    const PassRun& past = position().past;
    const auto known = positions_.find(history_.commit(std::move(step)));
    if (known == positions_.end() || !known->second.resumed) findPending(past, true);
}

void Stepper::findPending(PassRun run, bool resumed) {
    std::optional<Step> next =
        run.next(history_,
                 searchLimit_ ? std::chrono::steady_clock::now() + *searchLimit_ : Deadline::max());
    positions_.insert_or_assign(history_.current(),
                                Position{std::move(run), std::move(next), resumed});
}

void Stepper::findRecorded() {
    const StepId next = nextToReplay(*this);
    Position position{PassRun({})};
    if (recorded_->isOfRun(next)) position.pending = history_.step(next);
    // On the user's own branch, the rules are those of the moment at which it left the run.
    StepId moment = history_.current();
    while (!recorded_->isOfRun(moment)) moment = history_.parent(moment);
    pipeline_ = recorded_->rulesBetween(
        moment, moment == history_.current() ? static_cast<StepId>(indexOf(next) - 1) : moment);
    positions_.clear();
    positions_.emplace(history_.current(), std::move(position));
}

void Stepper::startAfreshIfNew() {
    if (replaying_) return findRecorded();
    if (!positions_.contains(history_.current())) findPending(PassRun(pipeline_), false);
}

}  // namespace fxlens
