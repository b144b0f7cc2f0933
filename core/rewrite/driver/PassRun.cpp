#include "core/rewrite/driver/PassRun.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "core/base/Diagnostic.h"
#include "core/base/Strings.h"
#include "core/rewrite/driver/RuleCycles.h"
#include "core/rewrite/pattern/PatternIndex.h"

namespace fxlens {
namespace {

constexpr std::size_t kMostRounds = 100;
/// Repeated passes may make a graph this many times larger, and then add this many nodes.
constexpr std::size_t kMostGrowth = 20, kMostExtraNodes = 2000;
/// After the first round. Each step is kept, so these would fill the memory.
constexpr std::size_t kMostRepeatedSteps = 50'000;

std::size_t nodeCount(const Graph& graph) {
    std::size_t count = 0;
    for (const SubgraphId subgraph : graph.subgraphs()) count += graph.size(subgraph);
    return count;
}

}  // namespace

struct PassRun::Walk {
    /// What the pass's sweep has planned in its place; null if it plans nothing.
    std::shared_ptr<const std::vector<Sweep>> planned;
    std::size_t part = 0;
    const Sweep* sweep = nullptr;
    PatternIndex index;
    std::vector<NodeId> visits;
};

/// The graph at the start of a round of repeated passes.
struct PassRun::Round {
    std::size_t firstPass, number;
    StepId state;
    std::uint64_t fingerprint;
    std::size_t mostNodes;
    std::shared_ptr<const Round> previous;
};

std::optional<Step> PassRun::next(History& history, Deadline deadline) {
    while (!hasEnded()) {
        if (!round_) startRound(history);
        if (pipeline_[pass_]->repeats) {
            endRound(history);
            continue;
        }
        if (walk_) {
            if (auto step = nextInWalk(history, deadline)) return step;
            if (!anchors_.empty() || visited_ < walk_->visits.size()) break;
        }
        if (!startWalk(history.graph())) {
            ++pass_;
            sweep_ = 0;
        }
    }
    return std::nullopt;
}

double PassRun::progress() const {
    if (!walk_ || walk_->visits.empty()) return 0;
    return static_cast<double>(visited_) / static_cast<double>(walk_->visits.size());
}

/// False if the pass has no sweep left.
bool PassRun::startWalk(const Graph& graph) {
    const auto ended = std::exchange(walk_, nullptr);
    const std::vector<Sweep>& sweeps = pipeline_[pass_]->sweeps;
    Walk walk;
    if (ended && ended->planned && ended->part + 1 < ended->planned->size()) {
        walk.planned = ended->planned;
        walk.part = ended->part + 1;
    } else {
        if (ended) ++sweep_;
        if (sweep_ == sweeps.size()) return false;
    }
    walk.sweep = walk.planned ? &walk.planned->at(walk.part) : &sweeps[sweep_];
    while (walk.sweep->plan) {
        std::vector<Sweep> parts = walk.sweep->plan(graph);
        for (std::size_t i = walk.part + 1; walk.planned && i < walk.planned->size(); ++i)
            parts.push_back((*walk.planned)[i]);
        walk.planned = std::make_shared<const std::vector<Sweep>>(std::move(parts));
        walk.part = 0;
        walk.sweep = &walk.planned->at(0);
    }
    for (const Rule& rule : walk.sweep->rules) walk.index.add(rule.pattern);
    const Sweep::Order order = walk.sweep->order;
    for (const SubgraphId subgraph : graph.subgraphs()) {
        std::vector<NodeId> nodes = graph.nodes(subgraph);
        if (order == Sweep::Order::Inductor || order == Sweep::Order::Backward)
            std::ranges::reverse(nodes);
        walk.visits.insert(walk.visits.end(), nodes.begin(), nodes.end());
    }
    walk_ = std::make_shared<const Walk>(std::move(walk));
    visited_ = 0;
    return true;
}

std::optional<Step> PassRun::nextInWalk(History& history, Deadline deadline) {
    constexpr std::size_t kVisitsBetweenClocks = 256;
    const Graph& graph = history.graph();
    const Sweep& sweep = *walk_->sweep;
    const auto isLate = [&] {
        return deadline != Deadline::max() && std::chrono::steady_clock::now() >= deadline;
    };
    std::vector<std::size_t> candidates;
    while (true) {
        for (; !anchors_.empty(); anchors_.pop_back(), rule_ = 0) {
            if (!graph.contains(anchors_.back())) continue;
            walk_->index.candidatesAt(graph, anchors_.back(), candidates);
            for (const std::size_t number : candidates) {
                if (number < rule_) continue;
                rule_ = number + 1;
                const GuardedRule guarded{sweep.rules[number],
                                          sweep.order == Sweep::Order::Inductor};
                if (auto step = tryRule(history, guarded, anchors_.back())) return step;
                if (error_ || isLate()) return std::nullopt;
            }
        }
        if (visited_ == walk_->visits.size()) return std::nullopt;
        const NodeId visit = walk_->visits[visited_++];
        if (sweep.order == Sweep::Order::UsersForward)
            anchors_.assign(graph.users(visit).rbegin(), graph.users(visit).rend());
        else
            anchors_.push_back(visit);
        if (visited_ % kVisitsBetweenClocks == 0 && isLate()) return std::nullopt;
    }
}

std::optional<Step> PassRun::tryRule(History& history, const GuardedRule& guarded, NodeId anchor) {
    const Graph& graph = history.graph();
    const Rule& rule = guarded.rule;
    if (!rule.rewrite || !rule.pattern->accepts(graph[anchor].call)) return std::nullopt;
    auto result = matchAt(graph, rule.pattern, anchor);
    auto* match = std::get_if<Match>(&result);
    if (!match) return std::nullopt;
    auto miss = guarded.refusalOf(graph, *match);
    if (!miss) {
        Rewriter rewriter = history.rewriter();
        auto attempt = guarded.rewrite(rewriter, *match);
        if (auto* outcome = std::get_if<Outcome>(&attempt))
            return rewriter.finish({.pass = pipeline_[pass_]->name,
                                    .rule = rule.name,
                                    .anchor = anchor,
                                    .matched = std::move(match->nodes),
                                    .reason = std::move(outcome->reason),
                                    .byDesign = outcome->byDesign});
        miss = std::get<Miss>(std::move(attempt));
    }
    if (miss->isError()) error_ = std::make_shared<const Miss>(std::move(*miss));
    return std::nullopt;
}

void PassRun::startRound(const History& history) {
    if (std::none_of(pipeline_.begin() + static_cast<std::ptrdiff_t>(pass_), pipeline_.end(),
                     [](const auto& pass) { return pass->repeats; }))
        return;
    const Graph& graph = history.graph();
    round_ = std::make_shared<const Round>(Round{pass_, 1, history.current(), fingerprintOf(graph),
                                                 nodeCount(graph) * kMostGrowth + kMostExtraNodes});
}

void PassRun::endRound(const History& history) {
    const std::string rules = rulesFiredSince(history, round_->state);
    if (rules.empty()) {
        round_.reset();
        ++pass_;
        return;
    }
    const auto stop = [this](std::string message) {
        error_ =
            std::make_shared<const Miss>(Miss{MissReason::Loop, NodeId::None, std::move(message)});
    };
    const std::uint64_t fingerprint = fingerprintOf(history.graph());
    for (const Round* round = round_.get(); round; round = round->previous.get())
        if (round->fingerprint == fingerprint)
            return stop(fmt::format("The passes loop: every {}, {} bring the same graph back.",
                                    round == round_.get()
                                        ? "round"
                                        : counted(round_->number - round->number + 1, "round"),
                                    "the firings of " + rulesFiredSince(history, round->state)));
    const std::size_t nodes = nodeCount(history.graph());
    StepId second = history.current();
    for (const Round* round = round_.get(); round->previous; round = round->previous.get())
        second = round->state;
    if (round_->number == kMostRounds || nodes > round_->mostNodes ||
        history.depth(history.current()) - history.depth(second) > kMostRepeatedSteps)
        return stop(fmt::format(
            "The passes do not settle: after {} the graph has {}, and is still changed by {}.",
            counted(round_->number, "round"), counted(nodes, "node"), rules));
    pass_ = round_->firstPass;
    round_ = std::make_shared<const Round>(Round{pass_, round_->number + 1, history.current(),
                                                 fingerprint, round_->mostNodes, round_});
}

std::size_t runPipeline(History& history, const Pipeline& pipeline) {
    std::size_t count = 0;
    PassRun run(pipeline);
    for (; auto step = run.next(history); ++count) history.commit(std::move(*step));
    if (!run.error()) return count;
    if (run.error()->isError()) throw InputError(run.error()->line, run.error()->message);
    throw std::runtime_error(run.error()->message);
}

}  // namespace fxlens
