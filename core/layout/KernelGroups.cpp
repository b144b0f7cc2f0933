#include "core/layout/KernelGroups.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "core/layout/Grouping.h"
#include "core/layout/ModuleTree.h"

namespace fxlens {
namespace {

constexpr std::size_t kKernelsOfAPart = 100, kAbsent = SIZE_MAX;

}  // namespace

Grouping::Grouping(const Graph& graph, const KernelGroups& groups, std::vector<NodeId>& program)
    : nodeCount_(program.size()), groups_(1), groupOfNode_(graph.idLimit(), kNone) {
    groups_[kRoot].key = "kernels";
    std::vector<std::size_t> positions(graph.idLimit(), kAbsent);
    std::vector<NodeId> order;
    std::size_t operations = 0;
    for (const NodeId id : program) {
        if (isInput(graph[id]))
            order.push_back(id);
        else if (graph[id].call.op != Op::Output)
            positions[indexOf(id)] = operations++;
    }
    const auto isFree = [&](NodeId id) {
        return indexOf(id) < positions.size() && positions[indexOf(id)] != kAbsent &&
               groupOf(id) == kNone;
    };
    const auto addGroup = [&](Group group, std::uint32_t parent) {
        group.parent = parent;
        group.key = groups_[parent].key + "/" + group.key;
        ++groups_[parent].children;
        groups_.push_back(std::move(group));
        return static_cast<std::uint32_t>(groups_.size() - 1);
    };

    const std::size_t count = groups.kernels.size();
    std::uint32_t part = kRoot;
    for (std::size_t at = 0; at < count; ++at) {
        if (count > 2 * kKernelsOfAPart && at % kKernelsOfAPart == 0) {
            const std::string title =
                fmt::format("kernels {}–{}", at + 1, std::min(at + kKernelsOfAPart, count));
            part = addGroup({.inferred = false, .key = title, .title = title}, kRoot);
        }
        const KernelGroup& kernel = groups.kernels[at];
        if (std::ranges::none_of(kernel.nodes, isFree)) continue;
        const std::uint32_t group = addGroup({.inferred = false,
                                              .key = fmt::format("{} #{}", kernel.name, at + 1),
                                              .title = kernel.name,
                                              .type = kernel.note},
                                             part);
        // Its nodes, and then the views and the like that they need and no kernel has taken.
        std::vector<NodeId> taken;
        const auto take = [&](const std::vector<NodeId>& nodes, std::uint32_t into) {
            for (const NodeId id : nodes) {
                if (!isFree(id)) continue;
                groupOfNode_[indexOf(id)] = into;
                taken.push_back(id);
            }
        };
        take(kernel.nodes, group);
        for (std::size_t done = 0; done < taken.size();) take(graph.inputs(taken[done++]), part);
        std::ranges::sort(taken, {}, [&](NodeId id) { return positions[indexOf(id)]; });
        const auto isOwn = [&](NodeId id) { return groupOf(id) == group; };
        for (const NodeId id : taken) {
            // What stands between two of its nodes can only happen inside it.
            if (std::ranges::any_of(graph.inputs(id), isOwn)) groupOfNode_[indexOf(id)] = group;
            ++groups_[groupOf(id)].children;
        }
        std::ranges::stable_partition(taken, [&](NodeId id) { return !isOwn(id); });
        order.insert(order.end(), taken.begin(), taken.end());
    }
    for (const NodeId id : program) {
        if (isInput(graph[id]) || groupOf(id) != kNone) continue;
        if (isFree(id)) groupOfNode_[indexOf(id)] = kRoot;
        order.push_back(id);
    }
    program = std::move(order);
    chooseOverview(operations);
}

}  // namespace fxlens
