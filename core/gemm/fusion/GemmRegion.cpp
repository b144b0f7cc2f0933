#include "core/gemm/fusion/GemmRegion.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "core/base/Diagnostic.h"
#include "core/base/Strings.h"
#include "core/gemm/fusion/FlexGemmCall.h"
#include "core/gemm/problem/FlexGemmReader.h"
#include "core/ir/Targets.h"
#include "core/ops/Aliases.h"
#include "core/ops/Effects.h"

namespace fxlens {
namespace {

constexpr std::size_t kMaxRegionNodes = 200;
/// How far past its GEMM a region may reach, so that a pass stays linear in the graph's size.
constexpr int kMaxReach = 1000;
/// Stands for each free symbol while a region is tried. Every group divides it.
constexpr std::int64_t kTrialSize = 256;

using Reasons = std::map<NodeId, std::string>;

/// A first sieve. The reader of flex_gemm bodies has the last word.
bool mightFuse(const Call& call) {
    const Operator* op = operatorOf(call);
    if (!op) return call.calls(target::kGetItem);
    return op->formula || op->family == Family::View || op->family == Family::Reduction;
}

/// Takes users in program order. Those that it cannot take get a reason.
GemmRegion grow(const Graph& graph, NodeId gemm, Reasons& reasons) {
    GemmRegion region{.nodes = {gemm}};
    std::set<NodeId> inside{gemm};
    std::set<NodeId> waiting(graph.users(gemm).begin(), graph.users(gemm).end());
    NodeId deadline = NodeId::None;  // the first node outside that needs a result
    const auto isLate = [&](NodeId input) {
        return !inside.contains(input) && deadline != NodeId::None &&
               !graph.precedes(input, deadline);
    };
    NodeId id = graph.next(gemm);
    for (int reach = 0; !waiting.empty() && id != NodeId::None; id = graph.next(id), ++reach) {
        const Call& call = graph[id].call;
        const Effects effects = effectsOf(graph, id);
        const bool opaque = effects.mayWrite() || effects.other == Effects::Answer::Unknown;
        if (opaque || reach == kMaxReach || region.nodes.size() == kMaxRegionNodes) {
            reasons.try_emplace(id, effects.doesWrite() ? "it changes a tensor in place"
                                    : opaque            ? "what it changes is not known"
                                                        : "it is too far away");
            if (deadline == NodeId::None) deadline = id;
            break;
        }
        if (waiting.erase(id) == 0) continue;
        if (call.op != Op::Output && !mightFuse(call))
            reasons.try_emplace(id, "it is not pointwise, a view or a reduction");
        if (const auto late = std::ranges::find_if(graph.inputs(id), isLate);
            late != graph.inputs(id).end())
            reasons.try_emplace(
                id, fmt::format("it also needs {}, which comes after the first use of a result",
                                graph[*late].name));
        if (call.op == Op::Output || reasons.contains(id)) {
            if (deadline == NodeId::None) deadline = id;
            continue;
        }
        region.nodes.push_back(id);
        inside.insert(id);
        waiting.insert(graph.users(id).begin(), graph.users(id).end());
    }
    region.before = deadline != NodeId::None ? deadline : graph.next(region.nodes.back());
    return region;
}

/// Leaves the views at the region's end outside, and fills in its inputs and outputs.
void close(const Graph& graph, GemmRegion& region) {
    std::set<NodeId> inside, leaving;
    const std::set<NodeId> all(region.nodes.begin(), region.nodes.end());
    for (auto id = region.nodes.rbegin(); id != region.nodes.rend(); ++id) {
        const bool view = isView(graph, *id);
        for (const NodeId user : graph.users(*id)) {
            if (!all.contains(user) || (isView(graph, user) && leaving.contains(user)))
                leaving.insert(*id);
            if (inside.contains(user)) inside.insert(*id);
        }
        if (graph.users(*id).empty()) leaving.insert(*id);
        if (!view) inside.insert(*id);
        if (!view && leaving.contains(*id)) region.outputs.push_back(*id);
        if (view && leaving.contains(*id)) region.views.push_back(*id);
    }
    std::ranges::reverse(region.views);
    std::erase_if(region.nodes, [&](NodeId id) { return !inside.contains(id); });
    graph[region.nodes[0]].call.forEachNode([&](NodeId id) { region.inputs.push_back(id); });
    for (const NodeId id : region.nodes)
        for (const NodeId input : graph.inputs(id))
            if (!inside.contains(input) && std::ranges::count(region.inputs, input) == 0)
                region.inputs.push_back(input);
}

/// The node that keeps the region from being one kernel, and why.
std::optional<std::pair<NodeId, std::string>> obstacleIn(const Graph& graph,
                                                         const GemmRegion& region) {
    Graph guarded = isolatedRegion(graph, region);
    const NodeId call = flexGemmNodes(guarded).front();
    for (const std::string& symbol : freeSymbolsOf(guarded, call))
        replay(guarded, {edit::BindSymbol{symbol, kTrialSize}});
    try {
        readFlexGemm(guarded, call);
        return std::nullopt;
    } catch (const FusionRefused& refusal) {
        const auto named = std::ranges::find(region.nodes, guarded[refusal.node].name,
                                             [&](NodeId id) { return graph[id].name; });
        return std::pair{named != region.nodes.end() ? *named : region.nodes.back(), refusal.why};
    } catch (const InputError& error) {
        return std::pair{region.nodes.back(), std::string(error.what())};
    }
}

}  // namespace

NodeId flexGemmCalling(const Graph& graph, SubgraphId body) {
    if (body == SubgraphId::Root) return NodeId::None;
    for (const NodeId id : graph.nodes(graph.parent(body))) {
        const Call& call = graph[id].call;
        if (call.calls(target::kFlexGemm) && call.args.size() > 1 &&
            call.args[1].node() != NodeId::None &&
            graph.subgraphNamedBy(call.args[1].node()) == body)
            return id;
    }
    return NodeId::None;
}

std::size_t GemmRegion::epilogueSize(const Graph& graph) const {
    return static_cast<std::size_t>(std::count_if(nodes.begin() + 1, nodes.end(),
                                                  [&](NodeId id) { return !isView(graph, id); }));
}

std::string GemmRegion::summary(const Graph& graph) const {
    if (!fusable) return end;
    return fmt::format("Its epilogue has {}. {}", counted(epilogueSize(graph), "operation"), end);
}

GemmRegion regionAfter(const Graph& graph, NodeId gemm) {
    for (Reasons reasons;;) {
        GemmRegion region = grow(graph, gemm, reasons);
        close(graph, region);
        const auto obstacle = obstacleIn(graph, region);
        if (obstacle && obstacle->first != gemm) {
            reasons.insert(*obstacle);
            continue;
        }
        region.fusable = !obstacle;
        const auto first = std::ranges::min_element(reasons, [&](const auto& a, const auto& b) {
            return graph.precedes(a.first, b.first);
        });
        region.end =
            obstacle ? fmt::format("No kernel fits {}: {}.", graph[gemm].name, obstacle->second)
            : first == reasons.end()
                ? "Nothing else uses the result."
                : fmt::format("It stops at {}: {}.", graph[first->first].name, first->second);
        return region;
    }
}

}  // namespace fxlens
