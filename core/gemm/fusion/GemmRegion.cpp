#include "core/gemm/fusion/GemmRegion.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "core/base/Diagnostic.h"
#include "core/base/Strings.h"
#include "core/gemm/fusion/FlexGemmCall.h"
#include "core/gemm/fusion/GraphEdits.h"
#include "core/gemm/problem/FlexGemmReader.h"
#include "core/gemm/problem/Passes.h"
#include "core/ir/Targets.h"
#include "core/ops/Aliases.h"

namespace fxlens {
namespace {

using Obstacle = std::optional<std::pair<NodeId, std::string>>;

void sortInProgramOrder(const Graph& graph, std::vector<NodeId>& nodes) {
    std::ranges::sort(nodes, [&](NodeId a, NodeId b) { return graph.precedes(a, b); });
    nodes.erase(std::unique(nodes.begin(), nodes.end()), nodes.end());
}

/// Adds the views between the nodes of the cut. Views of other tensors are inputs.
GemmRegion regionOf(const Graph& graph, NodeId gemm, const Surroundings::Cut& cut) {
    std::set<NodeId> inside = cut.nodes;
    for (const NodeId id : cut.nodes)
        for (NodeId input : graph.inputs(id))
            if (id != gemm && cut.nodes.contains(sourceOf(graph, input)))
                while (inside.insert(input).second) input = viewedBy(graph, input);
    GemmRegion region{.nodes = {inside.begin(), inside.end()},
                      .outputs = {cut.outputs.rbegin(), cut.outputs.rend()},
                      .fused = cut.traffic};
    std::erase(region.nodes, gemm);
    sortInProgramOrder(graph, region.nodes);
    region.nodes.insert(region.nodes.begin(), gemm);
    // PyTorch takes the first result for the main one.
    std::ranges::stable_partition(region.outputs, [&](NodeId id) {
        return elementsOf(graph, id) * 4 >= elementsOf(graph, gemm);
    });
    graph[gemm].call.forEachNode([&](NodeId id) { region.inputs.push_back(id); });
    for (const NodeId id : region.nodes)
        for (const NodeId input : graph.inputs(id))
            if (!inside.contains(input) && std::ranges::count(region.inputs, input) == 0)
                region.inputs.push_back(input);
    return region;
}

/// The nodes outside that need a result, in program order.
std::vector<NodeId> readersOutside(const Graph& graph, const GemmRegion& region) {
    std::vector<NodeId> readers;
    for (const NodeId output : region.outputs)
        for (const NodeId reader : readersOf(graph, output))
            if (std::ranges::count(region.nodes, reader) == 0) readers.push_back(reader);
    sortInProgramOrder(graph, readers);
    return readers;
}

NodeId lastUserOf(const Graph& graph, const GemmRegion& region, NodeId input) {
    return *std::find_if(region.nodes.rbegin(), region.nodes.rend(), [&](NodeId id) {
        return std::ranges::count(graph.inputs(id), input) > 0;
    });
}

/// The fused node stands after the region's last node, or before the first use of a result.
Obstacle place(const Graph& graph, GemmRegion& region) {
    const auto isEarlier = [&](NodeId a, NodeId b) { return graph.precedes(a, b); };
    region.before = graph.next(std::ranges::max(region.nodes, isEarlier));
    if (const auto readers = readersOutside(graph, region); !readers.empty())
        region.before = std::min(region.before, readers.front(), isEarlier);
    for (const NodeId input : region.inputs) {
        const auto hoisted = hoistedFor(graph, input, region.before);
        if (!hoisted)
            return std::pair{
                lastUserOf(graph, region, input),
                fmt::format("it also needs {}, which comes after the first use of a result",
                            graph[input].name)};
        region.hoisted.insert(region.hoisted.end(), hoisted->begin(), hoisted->end());
    }
    sortInProgramOrder(graph, region.hoisted);
    for (std::vector pending = region.outputs; !pending.empty();) {
        const NodeId viewed = pending.back();
        pending.pop_back();
        for (const NodeId user : graph.users(viewed))
            if (graph.precedes(user, region.before) && isViewOrPart(graph, user))
                pending.push_back(region.views.emplace_back(user));
    }
    sortInProgramOrder(graph, region.views);
    return std::nullopt;
}

/// The node that keeps the region from being one kernel, and why.
Obstacle obstacleIn(const Graph& graph, const GemmRegion& region) {
    std::map<NodeId, NodeId> originals;
    try {
        Graph trial = isolatedRegion(graph, region, &originals);
        const NodeId call = flexGemmNodes(trial).front();
        for (const std::string& symbol : freeSymbolsOf(trial, call))
            replay(trial, {edit::BindSymbol{symbol, kTrialSize}});
        requireWorthFusing(trial, readFlexGemm(trial, call));
        return std::nullopt;
    } catch (const FusionRefused& refusal) {
        const auto original = originals.find(refusal.node);
        NodeId blamed = original != originals.end() ? original->second : region.nodes.back();
        if (std::ranges::count(region.nodes, blamed) == 0)
            blamed = lastUserOf(graph, region, blamed);
        return std::pair{blamed, refusal.why};
    } catch (const InputError& error) {
        return std::pair{region.nodes.back(), std::string(error.what())};
    }
}

std::string endOf(const Graph& graph, const GemmRegion& region, const Surroundings& around,
                  const Obstacles& obstacles) {
    std::vector<NodeId> readers = readersOutside(graph, region);
    std::erase_if(readers, [&](NodeId id) { return graph[id].call.op == Op::Output; });
    if (readers.empty()) return "Nothing else uses the result.";
    // An obstacle further on says more than that the nodes before it do not pay by themselves.
    NodeId stop = readers.front();
    if (around.limit() != NodeId::None && !graph.precedes(readers.back(), around.limit()))
        stop = around.limit();
    std::vector<NodeId> barred;
    for (const auto& [id, why] : obstacles) barred.push_back(id);
    sortInProgramOrder(graph, barred);
    if (!barred.empty()) stop = barred.front();
    return fmt::format("It stops at {}: {}.", graph[stop].name, around.whyOutside(stop));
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
    return static_cast<std::size_t>(std::count_if(
        nodes.begin() + 1, nodes.end(), [&](NodeId id) { return !isViewOrPart(graph, id); }));
}

std::string GemmRegion::summary(const Graph& graph) const {
    if (!fusable) return end;
    if (epilogueSize(graph) == 0) return "Nothing fuses. " + end;
    return fmt::format("Its epilogue has {}. {}", counted(epilogueSize(graph), "operation"), end);
}

GemmRegion regionAfter(const Graph& graph, NodeId gemm) {
    for (Obstacles obstacles;;) {
        const Surroundings around(graph, gemm, obstacles);
        GemmRegion region = regionOf(graph, gemm, around.bestCut());
        region.unfused = around.withoutFusion();
        Obstacle obstacle = place(graph, region);
        if (!obstacle) obstacle = obstacleIn(graph, region);
        if (obstacle && region.nodes.size() > 1) {
            // The GEMM is to blame only if it is refused by itself too.
            if (obstacle->first == gemm || !obstacles.insert(*obstacle).second)
                for (const NodeId id : around.followers()) obstacles.emplace(id, obstacle->second);
            continue;
        }
        region.fusable = !obstacle;
        region.end = obstacle
                         ? fmt::format("No kernel fits {}: {}.", graph[gemm].name, obstacle->second)
                         : endOf(graph, region, around, obstacles);
        return region;
    }
}

}  // namespace fxlens
