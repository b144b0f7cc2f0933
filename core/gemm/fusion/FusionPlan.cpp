#include "core/gemm/fusion/FusionPlan.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/base/Strings.h"
#include "core/gemm/fusion/GemmRegion.h"
#include "core/gemm/fusion/Lowering.h"
#include "core/ir/Targets.h"
#include "core/ops/Operator.h"
#include "core/ops/Sizes.h"

namespace fxlens {
namespace {

/// A product of matrices that no kernel here computes, such as _int_mm.
bool isOtherProduct(const Call& call) {
    const std::string_view packet = packetOf(call);
    return familyOf(call) == Family::Matmul &&
           (contains(packet, "mm") || contains(packet, "matmul") || contains(packet, "linear") ||
            contains(packet, "einsum"));
}

/// The call that multiplies: for a flex_gemm, the GEMM in its body.
NodeId multiplierOf(const Graph& graph, NodeId id) {
    const Call& call = graph[id].call;
    if (!call.calls(target::kFlexGemm) || call.args.size() < 2 ||
        call.args[1].node() == NodeId::None)
        return id;
    if (const SubgraphId body = graph.subgraphNamedBy(call.args[1].node());
        body != SubgraphId::None)
        for (const NodeId inner : graph.nodes(body))
            if (isProduct(graph[inner].call) || isOtherProduct(graph[inner].call)) return inner;
    return id;
}

Sizes sizesOfProduct(const Graph& graph, NodeId id) {
    const Call& call = graph[id].call;
    const std::size_t first = contains(packetOf(call), "add") ? 1 : 0;
    if (call.args.size() < first + 2 || contains(packetOf(call), "einsum")) return {};
    const auto tensorAt = [&](std::size_t index) {
        const NodeId operand = call.args[index].node();
        return operand == NodeId::None ? std::nullopt : tensorOf(graph, operand);
    };
    const auto result = tensorOf(graph, id), a = tensorAt(first), b = tensorAt(first + 1);
    if (!result || !a || !b || result->shape.size() < 2 || a->shape.empty()) return {};
    Sym leading = 1;
    for (auto size = result->shape.begin(); size != result->shape.end() - 2; ++size)
        leading = leading * *size;
    const Sym rows = result->shape.end()[-2];
    const bool batched = b->shape.size() > 2;
    return {batched ? leading : 1, batched ? rows : leading * rows, result->shape.back(),
            a->shape.back()};
}

PlannedGemm listed(const Graph& graph, NodeId id) {
    const Node& node = graph[id];
    std::string_view module = node.origin.modules.text();
    if (module.ends_with('\n')) module.remove_suffix(1);
    module.remove_prefix(module.rfind('\n') + 1);
    PlannedGemm gemm{.node = id,
                     .op = std::string(node.call.shortTarget()),
                     .module = std::string(module.substr(0, module.find('\t'))),
                     .sizes = sizesOfProduct(graph, multiplierOf(graph, id)),
                     .region = {id}};
    gemm.sized = std::ranges::all_of(gemm.sizes,
                                     [](const Sym& size) { return size.constant().has_value(); });
    if (node.call.calls(target::kFlexGemm)) {
        gemm.kernels = {id};
        gemm.stops = "It is a flex_gemm already.";
        if (hasInlineAssembly(graph, id))
            gemm.stops +=
                " Its inline assembly is compiled only when you profile this node by itself.";
    } else if (!isProduct(node.call)) {
        gemm.stops = fmt::format("No kernel here computes {}{}.", gemm.op,
                                 packetOf(node.call) == "aten._int_mm"
                                     ? ": its sums are int32, and the kernels sum in float32, "
                                       "which is exact only up to 2^24"
                                     : "");
    }
    return gemm;
}

class Planner {
public:
    Planner(const Graph& graph, const PlanOptions& options)
        : given_(graph), options_(options), plan_{graph, {}, {}} {
        for (const SubgraphId subgraph : graph.subgraphs()) {
            if (flexGemmCalling(graph, subgraph) != NodeId::None) continue;
            for (const NodeId id : graph.nodes(subgraph)) {
                const Call& call = graph[id].call;
                if (isProduct(call)) owners_[id] = plan_.gemms.size();
                if (isProduct(call) || isOtherProduct(call) || call.calls(target::kFlexGemm))
                    plan_.gemms.push_back(listed(graph, id));
            }
        }
    }

    FusionPlan run() && {
        const Graph& graph = plan_.fused;
        const std::size_t total = fusionRules().size() * plan_.gemms.size();
        std::size_t done = 0;
        for (const FusionRule& rule : fusionRules()) {
            for (const SubgraphId subgraph : graph.subgraphs()) {
                for (const NodeId id : graph.nodes(subgraph)) {
                    if (!graph.contains(id) || !owners_.contains(id)) continue;
                    options_.progress.report(std::min(done++, total), total);
                    tryRule(rule, id);
                }
            }
        }
        for (PlannedGemm& gemm : plan_.gemms) {
            std::ranges::sort(gemm.region,
                              [&](NodeId a, NodeId b) { return given_.precedes(a, b); });
            gemm.region.erase(std::unique(gemm.region.begin(), gemm.region.end()),
                              gemm.region.end());
            std::erase_if(gemm.made, [&](NodeId id) {
                return !graph.contains(id) || graph.subgraphOf(id) != given_.subgraphOf(gemm.node);
            });
        }
        return std::move(plan_);
    }

private:
    /// A product that a step has made goes by the name of the one that it comes from.
    std::string inFilesNames(std::string sentence, SubgraphId subgraph) const {
        for (const auto& [id, owner] : owners_) {
            if (given_.contains(id)) continue;
            for (const char* after : {":", ","}) {
                const std::string made = " " + plan_.fused[id].name + after;
                if (const auto at = sentence.find(made); at != std::string::npos)
                    sentence.replace(at, made.size(),
                                     " " + given_[plan_.gemms[owner].node].name + after);
            }
        }
        constexpr std::string_view kStops = "It stops at ";
        if (sentence.starts_with(kStops)) {
            const std::size_t length = sentence.find(':') - kStops.size();
            const NodeId stop = plan_.fused.find(sentence.substr(kStops.size(), length), subgraph);
            if (stop != NodeId::None && !given_.contains(stop))
                sentence.replace(kStops.size(), length, "a node that an earlier step added");
        }
        return sentence;
    }

    void tryRule(const FusionRule& rule, NodeId product) {
        const std::size_t owner = owners_.at(product);
        PlannedGemm& gemm = plan_.gemms[owner];
        if (options_.allows && !options_.allows(rule, gemm.node)) return;
        Rewriter rewriter(plan_.fused);
        const FusionOutcome outcome = rule.apply(rewriter, product);
        if (const std::string end = inFilesNames(outcome.end, given_.subgraphOf(gemm.node));
            !contains(gemm.stops, end))
            gemm.stops += (gemm.stops.empty() ? "" : " ") + end;
        if (!outcome.fired) return;
        for (const NodeId id : outcome.made) {
            if (plan_.fused[id].call.calls(target::kFlexGemm))
                gemm.kernels.push_back(id);
            else
                owners_[id] = owner;
        }
        if (options_.amend) options_.amend(rewriter, outcome);
        const Step& step = plan_.steps.emplace_back(rewriter.finish({.pass = "fuse_flex_gemm",
                                                                     .rule = rule.name,
                                                                     .anchor = product,
                                                                     .reason = outcome.reason}));
        replay(plan_.fused, step.edits);

        gemm.saved = gemm.saved + outcome.saved;
        const auto change = changeOf(step);
        for (const NodeId id : change.removed)
            if (given_.contains(id)) gemm.region.push_back(id);
        gemm.made.insert(gemm.made.end(), change.added.begin(), change.added.end());
        for (const auto& [id, cost] : outcome.dependents) {
            if (!owners_.contains(id)) continue;
            PlannedGemm& reader = plan_.gemms[owners_[id]];
            reader.saved = reader.saved - cost;
            if (std::ranges::count(gemm.dependents, reader.node) > 0) continue;
            gemm.dependents.push_back(reader.node);
            reader.stops = fmt::format("Its kernel applies the scale of the norm after {}.",
                                       given_[gemm.node].name);
        }
        if (owners_.contains(outcome.joined)) {
            PlannedGemm& other = plan_.gemms[owners_[outcome.joined]];
            other.region.clear();
            other.joinedWith = gemm.node;
            other.stops = fmt::format("It runs in one kernel with {}.", given_[gemm.node].name);
        }
    }

    const Graph& given_;
    const PlanOptions& options_;
    FusionPlan plan_;
    /// For each product of the graph as it now is, the one of `plan_.gemms` that it comes from.
    std::map<NodeId, std::size_t> owners_;
};

}  // namespace

FusionPlan planFusions(const Graph& graph, const PlanOptions& options) {
    return Planner(graph, options).run();
}

}  // namespace fxlens
