#include "core/document/services/StepChecks.h"

#include <algorithm>
#include <utility>

#include "core/document/Coverage.h"
#include "core/recording/RunVerdicts.h"

namespace fxlens {
namespace {

std::vector<std::shared_ptr<OpenGraph>> graphsOfShownFile(const Document& document) {
    if (document.isEmpty()) return {};
    auto open = document.shownFile().graphs;
    std::erase(open, nullptr);
    return open;
}

}  // namespace

const std::shared_ptr<VerdictCache>& verdictsOf(OpenGraph& graph) {
    if (!graph.verdicts) graph.verdicts = std::make_shared<VerdictCache>();
    return graph.verdicts;
}

void addVerdict(OpenGraph& graph, Verdict reference) {
    VerdictCache& cache = *verdictsOf(graph);
    const auto& recorded = graph.stepper().recorded();
    const auto step = static_cast<StepId>(cache.size() + 1);
    cache.add(recorded ? withRun(*recorded, step, std::move(reference)) : std::move(reference));
}

std::shared_ptr<OpenGraph> nextToVerify(const Document& document) {
    std::shared_ptr<OpenGraph> next;
    for (const auto& graph : graphsOfShownFile(document))
        if (!verdictsOf(*graph)->isComplete(graph->history()) &&
            (!next || graph == document.shownGraph()))
            next = graph;
    return next;
}

double fractionVerified(const Document& document) {
    std::size_t done = 0, total = 0;
    for (const auto& graph : graphsOfShownFile(document)) {
        done += verdictsOf(*graph)->size();
        total += graph->history().size() - 1;
    }
    return done < total ? static_cast<double>(done) / static_cast<double>(total) : 1;
}

std::optional<FirstWrong> firstWrongIn(const Document& document) {
    if (document.isEmpty()) return std::nullopt;
    if (const auto fault = firstFaultIn(document))
        return FirstWrong{
            "The run first goes wrong in " + titleOf(*fault->graph, *fault->check) + ".", *fault};
    std::vector<JudgedGraph> judged;
    std::vector<Verdict> verdicts;
    std::vector<std::pair<std::shared_ptr<OpenGraph>, StepId>> places;
    bool complete = true;
    for (const auto& graph : graphsOfShownFile(document)) {
        const std::vector<StepId> line = graph->history().line();
        std::vector<Verdict> known = verdictsOf(*graph)->ofLine(graph->history());
        for (std::size_t i = 0; i < known.size(); ++i) places.emplace_back(graph, line[i]);
        judged.push_back({graph->history(), graph->stepper().recorded().get(), known});
        complete = known.size() == line.size();
        std::ranges::move(known, std::back_inserter(verdicts));
        if (!complete) break;
    }
    auto first = firstWrong(verdicts);
    if (!complete && !first) return std::nullopt;
    const OpenFile& file = document.shownFile();
    const Coverage coverage = coverageOf(judged, file.problems, file.gaps);
    const std::string lead = first ? "The first wrong step is "
                             : coverage.isComplete()
                                 ? "No step differs. The first caveat is at "
                                 : coverage.shortfallText() + " The first caveat is at ";
    if (!first) first = firstWrong(verdicts, true);
    if (const auto caveat = first ? std::nullopt : firstFaultIn(document, true))
        return FirstWrong{lead + titleOf(*caveat->graph, *caveat->check) + ".", *caveat};
    if (!first) return FirstWrong{summaryWithoutFault(verdicts, coverage)};
    const auto& [graph, step] = places[*first];
    return FirstWrong{lead + titleOf(graph->history(), step) + ".", {graph, step}};
}

StaleStepSearch::Batch StaleStepSearch::nextBatch(const OpenGraph& graph) {
    const History& history = graph.history();
    std::function<void()> start;
    if (!finder_) {
        finder_ = std::make_shared<std::optional<StaleSteps>>();
        const auto& recorded = graph.stepper().recorded();
        statesHandedOver_ = recorded ? recorded->history.size() : 1;
        start = [finder = finder_, recorded] { finder->emplace(recorded->history); };
        if (!recorded)
            start = [finder = finder_,
                     now = std::make_shared<std::pair<Graph, Metadata>>(history.graph(),
                                                                        graph.metadata()),
                     back = history.route(history.current(), StepId::Start)] {
                finder->emplace(std::move(now->first), std::move(now->second), back);
            };
    }
    std::vector<std::pair<StepId, Step>> steps;
    for (; statesHandedOver_ < history.size(); ++statesHandedOver_) {
        const auto id = static_cast<StepId>(statesHandedOver_);
        steps.emplace_back(history.parent(id),
                           Step{history.step(id).cause, history.step(id).edits});
    }
    return [finder = finder_, start, added = std::move(steps)](const Progress& progress) {
        if (start) start();
        for (const auto& [parent, step] : added) {
            progress.throwIfCancelled();
            finder->value().add(parent, step);
        }
        return finder->value().find(progress);
    };
}

}  // namespace fxlens
