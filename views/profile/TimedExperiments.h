#pragma once

#include "core/document/OpenGraph.h"
#include "core/gemm/fusion/Experiment.h"

/// The edits that a GEMM's timing was taken with. They are in the graph's `toolState`, and so are
/// saved beside that timing.
namespace fxlens {

void keepTimedExperiment(OpenGraph& graph, NodeId node, const Experiment& experiment);

/// `original` with those edits; or as it is, if the node's timing is not of an edited GEMM.
Experiment timedExperiment(const OpenGraph& graph, NodeId node, Experiment original);

}  // namespace fxlens
