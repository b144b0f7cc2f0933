#include "kernels/backend/BackendPlan.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "core/base/Diagnostic.h"
#include "core/gemm/fusion/FusionPlan.h"
#include "core/ir/Targets.h"
#include "kernels/backend/BackendCall.h"

namespace fxlens {
namespace {

/// A smaller gain is within the noise of the timing, or lost to the launch from Python.
constexpr double kLeastGainMicroseconds = 3, kLeastGainShare = 0.005;

/// Only what the rules of fusion write: nodes, numbers, strings, dtypes and lists.
Json argumentJson(const Graph& graph, const Argument& argument) {
    using enum Argument::Kind;
    if (argument.node() != NodeId::None) return {{"node", graph[argument.node()].name}};
    if (const auto whole = argument.asInteger()) return *whole;
    if (argument.kind() == Bool) return argument.asNumber() == 1.0;
    if (const auto number = argument.asNumber()) return *number;
    if (argument.kind() == String) return argument.name().text();
    if (const auto dtype = dtypeNamed(argument.name().text()))
        return {{"dtype", infoOf(*dtype).name}};
    if (argument.isNone()) return nullptr;
    if (!argument.isSequence())
        throw std::logic_error("a fusion wrote an argument of another kind");
    Json items = Json::array();
    for (const Argument& item : argument.items()) items.push_back(argumentJson(graph, item));
    return items;
}

Json callJson(const Graph& graph, NodeId id) {
    const Call& call = graph[id].call;
    Json keywords = Json::object();
    for (const Argument& keyword : call.kwargs)
        keywords[keyword.name().text()] = argumentJson(graph, keyword.items()[0]);
    return {{"name", graph[id].name},
            {"target", call.shortTarget()},
            {"args", argumentJson(graph, Argument::list(call.args))},
            {"kwargs", std::move(keywords)}};
}

/// Moves `graph` past the step.
Json stepJson(Graph& graph, const Step& step) {
    const Graph before = graph;
    replay(graph, step.edits);
    Json added = Json::array(), changed = Json::array(), removed = Json::array();
    std::vector<NodeId> waiting;
    for (const NodeId id : graph.nodes()) {
        if (!before.contains(id)) {
            waiting.push_back(id);
            continue;
        }
        for (const NodeId fresh : std::exchange(waiting, {})) {
            added.push_back(callJson(graph, fresh));
            added.back()["before"] = graph[id].name;
        }
        if (before[id].call.target != graph[id].call.target) {
            changed.push_back(callJson(graph, id));
        } else if (before.inputs(id) != graph.inputs(id)) {
            Json inputs = Json::array();
            graph[id].call.forEachNode([&](NodeId input) { inputs.push_back(graph[input].name); });
            changed.push_back({{"name", graph[id].name}, {"inputs", std::move(inputs)}});
        }
    }
    for (NodeId id = before.last(); id != NodeId::None; id = before.previous(id))
        if (!graph.contains(id)) removed.push_back(before[id].name);
    return {{"rule", step.cause.rule.text()}, {"anchor", before[step.cause.anchor].name},
            {"reason", step.cause.reason},    {"added", std::move(added)},
            {"changed", std::move(changed)},  {"removed", std::move(removed)}};
}

/// Plans with all rules, measures, and plans again without what lost, until nothing does.
class BackendPlanner {
public:
    BackendPlanner(const Graph& graph, Name device, const MeasureKernels& measure)
        : graph_(graph), device_(device), measure_(measure) {}

    Json run() && {
        FusionPlan plan = planned();
        while (dropLosers(plan)) plan = planned();
        Json steps = Json::array(), gemms = Json::array();
        Graph replica = graph_;
        for (const Step& step : plan.steps) steps.push_back(stepJson(replica, step));
        for (const PlannedGemm& gemm : plan.gemms) {
            Json& entry = gemms.emplace_back(Json{{"node", graph_.pathOf(gemm.node)}});
            entry["fused"] = isFused(gemm);
            entry["why"] = verdicts_.contains(gemm.node) ? verdicts_[gemm.node] : gemm.stops;
        }
        const bool mayChange =
            std::ranges::any_of(times_, [](const auto& entry) { return entry.second.mayPass; });
        return {{"steps", std::move(steps)}, {"gemms", std::move(gemms)}, {"final", !mayChange}};
    }

private:
    bool isFused(const PlannedGemm& gemm) const {
        return !gemm.kernels.empty() && gemm.kernels[0] != gemm.node;
    }

    FusionPlan planned() {
        keys_.clear();
        refusals_.clear();
        std::map<std::string, GemmProblem> unmeasured;
        PlanOptions options;
        options.allows = [this](const FusionRule& rule, NodeId product) {
            return !leftAlone_.contains(product) &&
                   graph_.subgraphOf(product) == SubgraphId::Root &&
                   (rule.rewrite != deferRowScale || !keepsNorm_.contains(product));
        };
        options.amend = [&](Rewriter& rewriter, const FusionOutcome& outcome) {
            const NodeId made = outcome.made.at(0);
            if (!rewriter.graph()[made].call.calls(target::kFlexGemm)) return;
            const Bindings given = rewriter.graph().bindings();
            try {
                BackendCall call = lowerToBackendCall(rewriter, made, device_);
                keys_[made] = call.key;
                if (!times_.contains(call.key))
                    unmeasured.emplace(call.key, std::move(call.problem));
            } catch (const InputError& error) {
                refusals_[made] = error.what();
                for (const auto& [symbol, value] : given) rewriter.bindSymbol(symbol, value);
            }
        };
        FusionPlan plan = planFusions(graph_, options);
        if (refusals_.empty() && !unmeasured.empty()) times_.merge(measure_(unmeasured));
        return plan;
    }

    /// Inductor would run cuBLAS's product, and its own kernels would move the bytes that fusing
    /// spares them. They cannot do that faster than the card reads, so the gain is a lower bound.
    bool wins(const PlannedGemm& gemm) {
        double fused = 0, alone = 0, spared = 0;
        for (const NodeId kernel : gemm.kernels) {
            if (!refusals_.empty() && !refusals_.contains(kernel)) continue;
            const std::string& failure =
                refusals_.empty() ? times_.at(keys_.at(kernel)).failure : refusals_.at(kernel);
            if (!failure.empty()) {
                verdicts_[gemm.node] = "It stays Inductor's: " + failure + ".";
                return false;
            }
            const KernelTimes& times = times_.at(keys_.at(kernel));
            fused += times.fused;
            alone += times.gemm;
            spared = static_cast<double>(gemm.saved.outside) / times.bytesPerMicrosecond;
        }
        if (!refusals_.empty()) return true;  // nothing is measured until all can be taken
        verdicts_[gemm.node] = fmt::format(
            "Fused it takes {:.1f} us. The bare product takes {:.1f} us, and Inductor's kernels at "
            "least {:.1f} us more.",
            fused, alone, spared);
        return alone + spared - fused > std::max(kLeastGainMicroseconds, kLeastGainShare * alone);
    }

    /// Whether anything had to be dropped.
    bool dropLosers(const FusionPlan& plan) {
        std::set<NodeId> losers;
        for (const PlannedGemm& gemm : plan.gemms) {
            const bool isPrepared = gemm.region.size() > 1 && gemm.kernels.empty();
            if (isPrepared || (isFused(gemm) && !wins(gemm))) losers.insert(gemm.node);
        }
        // A deferred scale pays only if all its GEMMs are fused, and each may win without it.
        std::set<NodeId> excused;
        for (const PlannedGemm& gemm : plan.gemms) {
            std::vector<NodeId> group = gemm.dependents;
            group.push_back(gemm.node);
            const auto loses = [&](NodeId id) {
                return losers.contains(id) || leftAlone_.contains(id);
            };
            if (gemm.dependents.empty() || std::ranges::none_of(group, loses)) continue;
            keepsNorm_.insert(gemm.node);
            excused.insert(group.begin(), group.end());
        }
        for (const NodeId id : losers)
            if (!excused.contains(id)) leftAlone_.insert(id);
        return !losers.empty() || !excused.empty();
    }

    const Graph& graph_;
    Name device_;
    const MeasureKernels& measure_;
    std::set<NodeId> leftAlone_, keepsNorm_;
    std::map<NodeId, std::string> verdicts_;
    std::map<std::string, KernelTimes> times_;
    /// For each flex_gemm of the latest plan, one or the other.
    std::map<NodeId, std::string> keys_, refusals_;
};

}  // namespace

Json planForBackend(Graph graph, Name device, const MeasureKernels& measure) {
    declareBackendOperator(graph);
    return BackendPlanner(graph, device, measure).run();
}

}  // namespace fxlens
