#include "core/document/edit/PythonPass.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/base/Strings.h"
#include "core/ir/GraphAt.h"
#include "core/recording/Recording.h"

namespace fxlens {
namespace {

constexpr std::size_t kMaxMissesListed = 10;

std::string reportOn(const RecordedGraph& answer) {
    std::string report;
    for (const Remark& remark : answer.remarks)
        report.append(trimmed(remark.traceback.empty() ? remark.headline() : remark.traceback)) +=
            '\n';
    const bool anyNear = std::ranges::any_of(
        answer.misses, [](const RecordedMiss& miss) { return miss.isNear() && !miss.isMoot; });
    std::size_t listed = 0;
    for (const RecordedMiss& miss : answer.misses) {
        if (miss.isMoot || (anyNear && !miss.isNear()) || ++listed > kMaxMissesListed) continue;
        report += fmt::format("{} missed {}: {}\n", miss.rule->name.text(), miss.anchorName,
                              miss.message);
    }
    std::size_t changes = 0;
    for (std::size_t at = 1; at <= answer.steps; ++at)
        changes += answer.isIdle(static_cast<StepId>(at)) ? 0 : 1;
    return report + (changes == 0 ? "The graph is unchanged."
                                  : "The graph changed in " + counted(changes, "step") + ".");
}

}  // namespace

Graph PythonPass::begin(const Document& document, const std::string& function) {
    const History& history = document.history();
    const bool again = graph_.lock().get() == &document.shown() && function == function_ &&
                       history.current() == end_;
    if (!again) start_ = end_ = history.current();
    graph_ = document.shownGraph();
    function_ = function;
    return graphAt(history, start_);
}

std::string PythonPass::finish(Document& document,
                               const std::shared_ptr<const RecordedGraph>& answer) {
    const std::shared_ptr<OpenGraph> graph = graph_.lock();
    if (!graph || !document.isOpen(graph)) return "The graph has been closed.";
    document.commitRun(graph, start_, *answer);
    end_ = graph->history().current();
    return reportOn(*answer);
}

}  // namespace fxlens
