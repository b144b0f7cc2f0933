#include "kernels/backend/BackendPlan.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "core/base/Diagnostic.h"
#include "core/base/Strings.h"
#include "core/gemm/fusion/GraphSlice.h"
#include "core/gemm/fusion/Lowering.h"
#include "core/ir/Targets.h"
#include "core/ops/Operator.h"
#include "kernels/backend/BackendCall.h"
#include "kernels/backend/StepJson.h"

namespace fxlens {
namespace {

/// A smaller gain is within the noise of the timing.
constexpr double kLeastGainMicroseconds = 3, kLeastGainShare = 0.005;
/// Inductor's kernels may find their operands in L2, and so outrun the card's memory.
constexpr double kCacheSpeedUp = 2;
/// A small reduction of Inductor's, in one kernel or two.
constexpr double kReductionMicroseconds = 4;
/// About what one more launch costs the CPU, which a short step waits for.
constexpr double kLaunchMicroseconds = 5;

/// Products whose fusions stand or fall together.
using Group = std::vector<const PlannedGemm*>;

bool isFused(const PlannedGemm& gemm) {
    return !gemm.kernels.empty() && gemm.kernels[0] != gemm.node;
}

double reductionsMadeBy(const FusionPlan& plan, const PlannedGemm& gemm) {
    return static_cast<double>(std::ranges::count_if(
        gemm.made, [&](NodeId id) { return familyOf(plan.fused[id].call) == Family::Reduction; }));
}

/// Each product that the plan changes is in one. A deferred norm ties several, the first in front.
std::vector<Group> groupsOf(const FusionPlan& plan) {
    std::vector<Group> groups;
    std::map<NodeId, std::size_t> places;
    for (const PlannedGemm& gemm : plan.gemms) {
        if (!isFused(gemm) && gemm.region.size() < 2 && !places.contains(gemm.node)) continue;
        const std::size_t place = places.try_emplace(gemm.node, groups.size()).first->second;
        if (place == groups.size()) groups.emplace_back();
        groups[place].push_back(&gemm);
        for (const NodeId dependent : gemm.dependents) places.try_emplace(dependent, place);
    }
    return groups;
}

Json sliceJson(const Graph& graph, const std::set<NodeId>& members) {
    const auto names = [&](const std::vector<NodeId>& nodes) {
        Json list = Json::array();
        for (const NodeId id : nodes) list.push_back(graph[id].name);
        return list;
    };
    const GraphSlice slice = sliceOf(graph, members);
    return {{"nodes", names(slice.nodes)}, {"results", names(slice.results)}};
}

/// A plan whose flex_gemm nodes are calls of the backend's operator, where they can be.
struct Draft : FusionPlan {
    /// For each flex_gemm, one or the other.
    std::map<NodeId, std::string> keys, refusals;
};

/// Plans with all rules, tunes, and plans again without what has no kernel, until all have one.
class BackendPlanner {
public:
    BackendPlanner(const Graph& graph, BackendOptions options, const MeasureKernels& measure)
        : graph_(graph), options_(std::move(options)), measure_(measure) {}

    Json run() && {
        Draft plan = measuredPlan();
        while (dropFailures(plan) || dropIdleDeferrals(plan)) plan = measuredPlan();
        Json steps = Json::array(), gemms = Json::array(), trials = Json::array();
        Graph replica = graph_;
        for (const Step& step : plan.steps) steps.push_back(stepJson(replica, step));
        for (const Group& group : groupsOf(plan))
            if (!isSureToWin(plan, group)) trials.push_back(trialJson(plan, group));
        for (const PlannedGemm& gemm : plan.gemms) {
            Json& entry = gemms.emplace_back(Json{{"node", graph_.pathOf(gemm.node)}});
            entry["fused"] = isFused(gemm);
            entry["why"] = verdicts_.contains(gemm.node) ? verdicts_[gemm.node] : gemm.stops;
        }
        const bool mayChange =
            std::ranges::any_of(times_, [](const auto& entry) { return entry.second.mayPass; });
        return {{"steps", std::move(steps)},
                {"gemms", std::move(gemms)},
                {"trials", std::move(trials)},
                {"final", !mayChange}};
    }

private:
    std::string deferralAt(NodeId product) const { return graph_[product].name + ":norm"; }

    /// Adds the kernels that have no times yet to `unmeasured`.
    Draft planned(bool defers, KernelRequests& unmeasured) const {
        Draft draft;
        PlanOptions options;
        options.allows = [&](const FusionRule& rule, NodeId product) {
            return graph_.subgraphOf(product) == SubgraphId::Root &&
                   !options_.skipped.contains(graph_[product].name) &&
                   (rule.rewrite != deferRowScale ||
                    (defers && !options_.skipped.contains(deferralAt(product))));
        };
        options.amend = [&](Rewriter& rewriter, const FusionOutcome& outcome) {
            const NodeId made = outcome.made.at(0);
            if (!rewriter.graph()[made].call.calls(target::kFlexGemm)) return;
            const Bindings given = rewriter.graph().bindings();
            try {
                BackendCall call = lowerToBackendCall(rewriter, made, options_.device);
                draft.keys[made] = call.key;
                if (!times_.contains(call.key))
                    unmeasured.insert_or_assign(call.key, KernelRequest{std::move(call.problem)});
            } catch (const InputError& error) {
                draft.refusals[made] = error.what();
                for (const auto& [symbol, value] : given) rewriter.bindSymbol(symbol, value);
            }
        };
        static_cast<FusionPlan&>(draft) = planFusions(graph_, options);
        return draft;
    }

    /// The kernels with and without the deferred norms are tuned together, to keep all cores busy.
    Draft measuredPlan() {
        KernelRequests unmeasured;
        Draft plan = planned(true, unmeasured);
        if (!plan.refusals.empty()) return plan;
        const auto defers = [](const PlannedGemm& gemm) { return !gemm.dependents.empty(); };
        if (std::ranges::any_of(plan.gemms, defers)) {
            for (auto& [key, request] : unmeasured) request.isSpeculative = true;
            undeferred_ = planned(false, unmeasured);
        }
        if (!unmeasured.empty()) times_.merge(measure_(unmeasured));
        return plan;
    }

    const KernelTimes& timesOf(const Draft& plan, NodeId kernel) const {
        return times_.at(plan.keys.at(kernel));
    }

    /// Why one of its kernels cannot be had, or nothing. None is tuned while any is refused.
    std::string failureOf(const Draft& plan, const PlannedGemm& gemm) const {
        for (const NodeId kernel : gemm.kernels) {
            if (plan.refusals.contains(kernel)) return plan.refusals.at(kernel);
            if (!plan.refusals.empty() || !isFused(gemm)) continue;
            if (const KernelTimes& times = timesOf(plan, kernel); !times.failure.empty())
                return times.failure;
        }
        return {};
    }

    /// What to skip if the group loses. Each of several may win once their norm stays in its place.
    std::string fallbackOf(const Group& group) const {
        const NodeId first = group[0]->node;
        return group[0]->dependents.empty() ? graph_[first].name : deferralAt(first);
    }

    bool dropFailures(const Draft& plan) {
        const std::size_t before = options_.skipped.size();
        for (const Group& group : groupsOf(plan)) {
            for (const PlannedGemm* gemm : group) {
                const std::string failure = failureOf(plan, *gemm);
                if (!failure.empty())
                    verdicts_[gemm->node] = "It stays Inductor's: " + failure + ".";
                if (!failure.empty() || !isFused(*gemm)) options_.skipped.insert(fallbackOf(group));
            }
        }
        return options_.skipped.size() > before;
    }

    /// Over the bare products, if Inductor moves bytes as fast as the card reads them.
    double likelyGain(const Draft& plan, const PlannedGemm& gemm) const {
        if (!isFused(gemm)) return 0;
        double gain = static_cast<double>(gemm.saved.outside) /
                      timesOf(plan, gemm.kernels[0]).bytesPerMicrosecond;
        for (const NodeId kernel : gemm.kernels)
            gain += timesOf(plan, kernel).gemm - timesOf(plan, kernel).fused;
        return gain - kReductionMicroseconds * reductionsMadeBy(plan, gemm);
    }

    /// A deferred norm makes its kernels slower, often by as much as the norm's own kernel takes.
    /// So it has to beat the same products fused with the norm in its place.
    bool dropIdleDeferrals(const Draft& plan) {
        std::map<NodeId, double> leads;   // of each deferral, by its first product
        std::map<NodeId, NodeId> firsts;  // for each product that one ties
        for (const Group& group : groupsOf(plan)) {
            if (group[0]->dependents.empty()) continue;
            double moreLaunches = -1;  // the norm's own goes
            for (const PlannedGemm* gemm : group) {
                leads[group[0]->node] += likelyGain(plan, *gemm);
                firsts[gemm->node] = group[0]->node;
                moreLaunches += reductionsMadeBy(plan, *gemm);
            }
            leads[group[0]->node] -= kLaunchMicroseconds * moreLaunches;
        }
        if (leads.empty()) return false;
        const Draft& other = undeferred_;
        for (const PlannedGemm& gemm : other.gemms)
            if (firsts.contains(gemm.node) && other.refusals.empty() &&
                failureOf(other, gemm).empty())
                leads[firsts[gemm.node]] -= std::max(0.0, likelyGain(other, gemm));
        const std::size_t before = options_.skipped.size();
        for (const auto& [first, lead] : leads)
            if (lead < kLeastGainMicroseconds) options_.skipped.insert(deferralAt(first));
        return options_.skipped.size() > before;
    }

    /// Inductor would run cuBLAS's product, and its own kernels would move the bytes that fusing
    /// spares them. If the kernel beats the least that those can take, they need not be timed.
    bool isSureToWin(const Draft& plan, const Group& group) {
        const PlannedGemm& gemm = *group[0];
        const auto multiplies = [&](NodeId id) { return isProduct(plan.fused[id].call); };
        for (const PlannedGemm* member : group) verdicts_.erase(member->node);
        if (group.size() > 1 || gemm.kernels.size() > 1 ||
            std::ranges::any_of(gemm.made, multiplies))
            return false;
        // The worker has no way to time PyTorch's product of groups.
        if (contains(gemm.op, "_grouped_mm")) return false;
        const KernelTimes& times = timesOf(plan, gemm.kernels[0]);
        const double spared =
            static_cast<double>(gemm.saved.outside) / times.bytesPerMicrosecond / kCacheSpeedUp;
        verdicts_[gemm.node] = fmt::format(
            "Fused it takes {:.1f} us. The bare product takes {:.1f} us, and Inductor's kernels at "
            "least {:.1f} us more.",
            times.fused, times.gemm, spared);
        return times.gemm + spared - times.fused >
               std::max(kLeastGainMicroseconds, kLeastGainShare * times.gemm);
    }

    Json trialJson(const FusionPlan& plan, const Group& group) const {
        AffectedNodes all;
        Json products = Json::array();
        for (const PlannedGemm* gemm : group) {
            AffectedNodes own = affectedNodes(graph_, plan.fused, *gemm);
            all.before.merge(own.before);
            all.after.merge(own.after);
            products.push_back(graph_[gemm->node].name);
        }
        return {{"products", std::move(products)},
                {"before", sliceJson(graph_, all.before)},
                {"after", sliceJson(plan.fused, all.after)},
                {"skip", fallbackOf(group)}};
    }

    const Graph& graph_;
    BackendOptions options_;
    const MeasureKernels& measure_;
    std::map<NodeId, std::string> verdicts_;
    std::map<std::string, KernelTimes> times_;
    Draft undeferred_;  ///< The latest plan with each norm in its place, if that defers any.
};

}  // namespace

Json planForBackend(Graph graph, BackendOptions options, const MeasureKernels& measure) {
    declareBackendOperator(graph);
    return BackendPlanner(graph, std::move(options), measure).run();
}

}  // namespace fxlens
