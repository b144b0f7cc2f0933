#include "core/document/inspect/Kernels.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/readers/files/OutputCode.h"

namespace fxlens {

RunFindings findingsOf(const KernelCalls& kernels, const Graph& graph) {
    RunFindings run;
    for (const KernelCall& call : kernels.calls) {
        RecordedKernel kernel{.name = call.name,
                              .source = call.source ? Name(*call.source) : Name()};
        for (const std::string& name : call.nodes)
            if (const NodeId id = graph.find(name);
                id != NodeId::None && graph[id].call.op == Op::CallFunction)
                kernel.nodes.push_back(id);
        std::ranges::sort(kernel.nodes);
        run.kernels.push_back(std::move(kernel));
    }
    return run;
}

std::string timeText(const RecordedKernel& kernel) {
    return kernel.microseconds ? fmt::format("{:.1f} µs", *kernel.microseconds) : "";
}

double totalMicroseconds(const RunFindings& run) {
    double total = 0;
    for (const RecordedKernel& kernel : run.kernels) total += kernel.microseconds.value_or(0);
    return total;
}

bool isToBlame(const RunFindings& run, std::size_t kernel) {
    return std::ranges::any_of(run.checks, [&](const RecordedCheck& check) {
        return check.kernel == kernel && check.verdict.fails();
    });
}

std::shared_ptr<const KernelGroups> kernelGroupsOf(const RunFindings& run) {
    if (std::ranges::all_of(run.kernels, [](const auto& kernel) { return kernel.nodes.empty(); }))
        return nullptr;
    auto groups = std::make_shared<KernelGroups>();
    for (const RecordedKernel& kernel : run.kernels)
        groups->kernels.push_back({kernel.name.text(), timeText(kernel), kernel.nodes});
    return groups;
}

}  // namespace fxlens
