#pragma once

#include "core/document/Document.h"
#include "core/verify/StaleSteps.h"
#include "core/verify/VerdictCache.h"

/// The checks of a document's steps: what is due, and what follows from their results.
namespace fxlens {

const std::shared_ptr<VerdictCache>& verdictsOf(OpenGraph& graph);
/// A graph of the shown file that has steps without a verdict, the shown one first; or null.
std::shared_ptr<OpenGraph> nextToVerify(const Document& document);
/// Of the shown file's steps.
double fractionVerified(const Document& document);

struct FirstWrong {
    std::string sentence;
    std::shared_ptr<OpenGraph> graph;  ///< Null if there is no step to go to.
    StepId step = StepId::None;
};

/// Across the graphs of the shown file. Empty while the answer needs verdicts that are to come.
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
