#include "core/passes/PassRun.h"

#include <algorithm>

#include "core/base/Overloaded.h"
#include "core/ops/Effects.h"

namespace fxlens {
namespace {

/// The mutation that splits the matched nodes into different regions, or None.
NodeId mutationWithin(const Graph& graph, const std::vector<NodeId>& nodes) {
    const auto [first, last] =
        std::ranges::minmax(nodes, [&](NodeId a, NodeId b) { return graph.precedes(a, b); });
    for (NodeId id = last; id != first; id = graph.previous(id))
        if (isMutation(graph[id].call)) return id;
    return NodeId::None;
}

bool inductorFallsBack(const Graph& graph, NodeId id) {
    const auto isUnsupported = [&](NodeId node) {
        const TensorMeta* tensor = graph[node].stated.tensor();
        return tensor && (infoOf(tensor->dtype).category == DTypeInfo::Category::Complex ||
                          tensor->device.text() == "meta");
    };
    return isUnsupported(id) || std::ranges::any_of(graph.inputs(id), isUnsupported);
}

/// A firing, a pattern that does not fit, or the reason why a match was left alone.
using Trial = std::variant<Step, Mismatch, std::string>;

Trial tryRule(History& history, const Pass& pass, const Sweep& sweep, const Rule& rule,
              NodeId anchor) {
    const Graph& graph = history.graph();
    auto result = matchAt(graph, rule.pattern, anchor);
    if (auto* mismatch = std::get_if<Mismatch>(&result)) return std::move(*mismatch);
    const Match& match = std::get<Match>(result);
    if (sweep.order == Sweep::Order::Inductor) {
        if (inductorFallsBack(graph, anchor))
            return "Inductor's matcher skips nodes with complex or meta tensors.";
        if (const NodeId mutation = mutationWithin(graph, match.nodes); mutation != NodeId::None)
            return "The match would span the mutation " + graph[mutation].name + ".";
    }
    Rewriter rewriter = history.rewriter();
    Outcome outcome = rule.rewrite(match, rewriter);
    if (!outcome.fired) return std::move(outcome.reason);
    return rewriter.finish({pass.name, rule.name, anchor, match.nodes, std::move(outcome.reason)});
}

}  // namespace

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
                       return rule.pattern->accepts(graph[id].call);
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
                Trial trial = tryRule(history, pass, sweep, sweep.rules[rule_++], anchors_.back());
                if (auto* step = std::get_if<Step>(&trial)) return std::move(*step);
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
    for (PassRun run(pipeline); auto step = run.next(history); ++count)
        history.commit(std::move(*step));
    return count;
}

std::vector<Verdict> verdictsAt(History& history, const Pipeline& pipeline, NodeId node) {
    const Graph& graph = history.graph();
    std::vector<Verdict> verdicts;
    for (const Pass* pass : pipeline) {
        for (const Sweep& sweep : pass->sweeps) {
            for (const Rule& rule : sweep.rules) {
                if (!rule.pattern->accepts(graph[node].call)) continue;
                const Trial trial = tryRule(history, *pass, sweep, rule, node);
                const Overloaded reasonOf{[](const Step& step) { return step.cause.reason; },
                                          [&](const Mismatch& miss) { return miss.message(graph); },
                                          [](const std::string& reason) { return reason; }};
                verdicts.push_back(
                    {rule.name, std::holds_alternative<Step>(trial), std::visit(reasonOf, trial)});
            }
        }
    }
    return verdicts;
}

}  // namespace fxlens
