#pragma once

#include "core/document/Document.h"
#include "core/document/inspect/Faults.h"
#include "core/verify/StaleSteps.h"
#include "core/verify/VerdictCache.h"

/// The checks of a document's steps: what is due, and what follows from their results.
namespace fxlens {

const std::shared_ptr<VerdictCache>& verdictsOf(OpenGraph& graph);
/// Adds the reference evaluator's verdict on the next step, as the run corrects it.
void addVerdict(OpenGraph& graph, Verdict reference);
/// A graph of the shown file that has steps without a verdict, the shown one first; or null.
std::shared_ptr<OpenGraph> nextToVerify(const Document& document);
/// Of the shown file's steps.
double fractionVerified(const Document& document);

struct FirstWrong {
    std::string sentence;
    FaultPlace place;  ///< Its graph is null if there is nowhere to go.
};

/// Across the graphs and stages of the shown file. What the run found comes before what the
/// reference evaluator finds. Empty while the answer needs verdicts that are to come.
std::optional<FirstWrong> firstWrongIn(const Document& document);

/// Hands the steps of one graph to a StaleSteps on another thread, each of them once.
class StaleStepSearch {
public:
    /// Holds all that it needs. Batches must run in order. Throws Cancelled.
    using Batch = std::function<std::vector<std::pair<StepId, std::string>>(const Progress&)>;

    Batch nextBatch(const OpenGraph& graph);

private:
    std::shared_ptr<std::optional<StaleSteps>> finder_;  ///< The first batch fills it.
    std::size_t statesHandedOver_ = 0;
};

}  // namespace fxlens
