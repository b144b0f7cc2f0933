#pragma once

#include "core/document/Document.h"

namespace fxlens {

/// Each flex_gemm, and each product that is not in the body of one.
std::vector<NodeId> profilableNodes(const Graph& graph);

/// The one that is selected or whose body is shown, or else the graph's only one.
NodeId profileTargetOf(const Document& document);

/// A value for each symbol that a product needs: that of the recorded run, if there is one.
Bindings sizesToOffer(const Document& document);

/// The selected GEMM's run and sweep, and then every other GEMM that has been timed.
std::vector<gpu::Report> reportsOf(const OpenGraph& open, const ProfileState& selected);
/// A row for each report. No cell can be taken for a formula.
std::string reportsCsv(const std::vector<gpu::Report>& reports);

}  // namespace fxlens
