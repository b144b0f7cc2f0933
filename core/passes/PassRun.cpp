#include "core/passes/PassRun.h"

#include <algorithm>

#include "core/base/Diagnostic.h"

namespace fxlens {

std::optional<Step> PassRun::tryRule(History& history, const Pass& pass, const Trial& trial,
                                     NodeId anchor) {
    const Graph& graph = history.graph();
    const Rule& rule = trial.rule;
    if (error_ || !rule.rewrite || !rule.pattern->accepts(graph[anchor].call)) return std::nullopt;
    auto result = matchAt(graph, rule.pattern, anchor);
    auto* match = std::get_if<Match>(&result);
    if (!match) return std::nullopt;
    auto miss = trial.refusalOf(graph, *match);
    if (!miss) {
        Rewriter rewriter = history.rewriter();
        auto outcome = trial.rewrite(rewriter, *match);
        if (auto* reason = std::get_if<std::string>(&outcome))
            return rewriter.finish(
                {pass.name, rule.name, anchor, std::move(match->nodes), std::move(*reason)});
        miss = std::get<Miss>(std::move(outcome));
    }
    if (miss->isError()) error_ = std::make_shared<const Miss>(std::move(*miss));
    return std::nullopt;
}

std::optional<Step> PassRun::next(History& history) {
    for (; pass_ < pipeline_.size(); ++pass_, sweep_ = 0) {
        const Pass& pass = *pipeline_[pass_];
        for (; sweep_ < pass.sweeps.size(); ++sweep_, visits_.reset()) {
            if (!visits_) startSweep(history.graph(), pass.sweeps[sweep_]);
            if (auto step = nextInSweep(history, pass, pass.sweeps[sweep_])) return step;
        }
    }
    return std::nullopt;
}

void PassRun::startSweep(const Graph& graph, const Sweep& sweep) {
    std::vector<NodeId> visits;
    const bool ofUsers = sweep.order == Sweep::Order::UsersForward;
    for (const SubgraphId subgraph : graph.subgraphs()) {
        std::vector<NodeId> nodes = graph.nodes(subgraph);
        if (!ofUsers) std::ranges::reverse(nodes);
        std::ranges::copy_if(nodes, std::back_inserter(visits), [&](NodeId id) {
            return ofUsers || std::ranges::any_of(sweep.rules, [&](const Rule& rule) {
                       return rule.rewrite && rule.pattern->accepts(graph[id].call);
                   });
        });
    }
    visits_ = std::make_shared<const std::vector<NodeId>>(std::move(visits));
    visited_ = 0;
}

std::optional<Step> PassRun::nextInSweep(History& history, const Pass& pass, const Sweep& sweep) {
    const Graph& graph = history.graph();
    while (true) {
        for (; !anchors_.empty(); anchors_.pop_back(), rule_ = 0) {
            while (rule_ < sweep.rules.size() && graph.contains(anchors_.back())) {
                const Trial trial{sweep.rules[rule_++], sweep.order == Sweep::Order::Inductor};
                if (auto step = tryRule(history, pass, trial, anchors_.back())) return step;
            }
        }
        if (visited_ == visits_->size()) return std::nullopt;
        const NodeId visit = (*visits_)[visited_++];
        if (sweep.order == Sweep::Order::UsersForward)
            anchors_.assign(graph.users(visit).rbegin(), graph.users(visit).rend());
        else
            anchors_.push_back(visit);
    }
}

std::size_t runPipeline(History& history, const Pipeline& pipeline) {
    std::size_t count = 0;
    PassRun run(pipeline);
    for (; auto step = run.next(history); ++count) history.commit(std::move(*step));
    if (run.error()) throw InputError(run.error()->line, run.error()->message);
    return count;
}

std::vector<Verdict> verdictsAt(History& history, const Pipeline& pipeline, NodeId node) {
    const Graph& graph = history.graph();
    std::vector<Verdict> verdicts;
    for (const Trial& trial : trialsOf(pipeline)) {
        if (!trial.rule.pattern->accepts(graph[node].call)) continue;
        Rewriter rewriter = history.rewriter();
        auto outcome = trial.run(rewriter, node);
        if (const auto* miss = std::get_if<Miss>(&outcome))
            verdicts.push_back({trial.rule.name, false, miss->message, &trial.rule, *miss});
        else
            verdicts.push_back(
                {trial.rule.name, true, std::get<std::string>(outcome), &trial.rule});
    }
    return verdicts;
}

}  // namespace fxlens
