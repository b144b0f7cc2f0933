#include "core/document/profile/RecordedTimes.h"

#include <algorithm>
#include <set>

#include "core/document/inspect/Kernels.h"
#include "core/gemm/fusion/GraphEdits.h"
#include "core/ops/Operator.h"

namespace fxlens {
namespace {

/// A node on tensors this many times smaller than the product, such as a norm's rsqrt, is as good
/// as free.
constexpr std::int64_t kSmall = 4;

/// The nodes that a kernel computes. A generated kernel also names the library call that it feeds.
std::vector<NodeId> workOf(const Graph& graph, const RecordedKernel& kernel) {
    std::vector<NodeId> products, others;
    for (const NodeId id : kernel.nodes)
        if (graph.contains(id) && !isViewOrPart(graph, id))
            (familyOf(graph[id].call) == Family::Matmul ? products : others).push_back(id);
    if (kernel.source.empty() || others.empty() || kernel.name.text().starts_with("triton_tem"))
        others.insert(others.end(), products.begin(), products.end());
    return others;
}

/// Whether the kernel ends in a large result that no region computes.
bool staysAfterFusing(const ModelGemms& model, const std::vector<NodeId>& work,
                      const ModelGemm& gemm) {
    const Graph& graph = model.graph;
    const auto isLarge = [&](NodeId id) {
        return elementsOf(graph, id) * kSmall >= elementsOf(graph, gemm.node);
    };
    const auto isInKernel = [&](NodeId id) { return std::ranges::count(work, id) > 0; };
    return std::ranges::any_of(work, [&](NodeId id) {
        return !model.owners.contains(id) &&
               (isLarge(id) || std::ranges::any_of(graph.inputs(id), isLarge)) &&
               std::ranges::none_of(readersOf(graph, id), isInKernel);
    });
}

}  // namespace

void addRecordedTimes(ModelGemms& model, const RunFindings& run, bool lastState) {
    if (run.timedOn.empty()) return;
    const Graph& graph = model.graph;
    model.recordedOn = run.timedOn;
    model.recordedMicroseconds = totalMicroseconds(run);
    std::vector<RecordedTime> times(model.gemms.size());
    std::set<NodeId> computed;
    for (const RecordedKernel& kernel : run.kernels) {
        if (!kernel.microseconds) continue;
        const std::vector<NodeId> work = workOf(graph, kernel);
        // Inductor computes a residual sum again in later kernels, so the last region has it.
        std::set<std::size_t> sharers, firstComputedHere;
        for (const NodeId id : work) {
            const auto owner = model.owners.find(id);
            if (owner == model.owners.end()) continue;
            sharers.insert(owner->second);
            if (computed.insert(id).second) firstComputedHere.insert(owner->second);
        }
        if (sharers.empty()) continue;
        const std::size_t last = *sharers.rbegin();
        if (staysAfterFusing(model, work, model.gemms[last])) {
            for (const std::size_t at : firstComputedHere) times[at].isWhole = false;
            continue;
        }
        times[last].microseconds += *kernel.microseconds;
        times[last].kernels.push_back(kernel.name.text());
        firstComputedHere.insert(last);
        if (firstComputedHere.size() == 1) continue;
        for (const std::size_t at : firstComputedHere) {
            times[at].isWhole = false;
            model.gemms[at].isTied = true;
        }
    }
    const auto ran = [&](NodeId id) { return computed.contains(id) || isViewOrPart(graph, id); };
    for (std::size_t at = 0; at < times.size(); ++at)
        if (!times[at].kernels.empty() &&
            (lastState || std::ranges::all_of(model.gemms[at].region, ran)))
            model.gemms[at].recorded = std::move(times[at]);
}

}  // namespace fxlens
