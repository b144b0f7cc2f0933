#include "core/recording/RunFindings.h"

#include <algorithm>
#include <array>

namespace fxlens {
namespace {

struct StageWords {
    std::string_view name, meaning;
};

constexpr std::array<StageWords, 5> kStages{{{"dynamo", "tracing"},
                                             {"aot", "decompositions and the backward"},
                                             {"pass", "the passes"},
                                             {"partition", "splitting forward from backward"},
                                             {"codegen", "lowering and kernels"}}};

}  // namespace

std::string_view nameOf(Stage stage) { return kStages.at(static_cast<std::size_t>(stage)).name; }

std::string_view meaningOf(Stage stage) {
    return kStages.at(static_cast<std::size_t>(stage)).meaning;
}

std::optional<Stage> stageNamed(std::string_view name) {
    const auto* found = std::ranges::find(kStages, name, &StageWords::name);
    if (found == kStages.end()) return std::nullopt;
    return static_cast<Stage>(found - kStages.begin());
}

const RecordedCheck* RunFindings::checkOf(StepId step) const {
    const auto found =
        std::find_if(checks.rbegin(), checks.rend(), [&](const RecordedCheck& check) {
            return step != StepId::Start && check.firstStep <= step && step <= check.lastStep;
        });
    return found == checks.rend() ? nullptr : &*found;
}

const ValueSummary* RunFindings::valueOf(NodeId node, StepId at) const {
    const ValueSummary* best = nullptr;
    for (const auto& [state, summaries] : values) {
        if (best && state > at) break;
        if (const auto found = summaries.find(node); found != summaries.end())
            best = &found->second;
    }
    return best;
}

std::vector<std::size_t> RunFindings::kernelsOf(NodeId node) const {
    std::vector<std::size_t> found;
    for (std::size_t at = 0; at < kernels.size(); ++at)
        if (std::ranges::count(kernels[at].nodes, node) > 0) found.push_back(at);
    return found;
}

}  // namespace fxlens
