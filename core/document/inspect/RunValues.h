#pragma once

#include <optional>
#include <vector>

#include "core/document/inspect/Coloring.h"
#include "core/document/inspect/Lineage.h"
#include "core/document/inspect/NodeFacts.h"

/// What the check of a run saw of each node's value, as of the state that the graph is in.
namespace fxlens {

constexpr std::string_view kKernelSection = "Kernel";

/// The summary of the node's values, and the kernels that compute it. Either may be missing.
std::vector<FactSection> runFactsOf(const OpenGraph& open, NodeId id);

/// By the distance from a run in float64.
Coloring errorsOf(const OpenGraph& open);

/// The nodes whose result has NaNs although none of their inputs has, in program order.
std::vector<NodeId> firstNansOf(const OpenGraph& open);
/// The first such node of the shown file.
std::optional<GraphLink> firstNanIn(const Document& document);

}  // namespace fxlens
