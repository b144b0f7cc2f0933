#pragma once

#include "core/document/Document.h"

namespace fxlens {

/// Each flex_gemm, and each product that is not in the body of one.
std::vector<NodeId> profilableNodes(const Graph& graph);

/// The one that is selected or whose body is shown, or else the graph's only one.
NodeId profileTargetOf(const Document& document);

/// `isolatedGemm` with `sizes` bound.
Graph sizedGemm(const Graph& graph, NodeId node, const Bindings& sizes);
/// For a graph that `sizedGemm` or `graphOf` gave.
gpu::Request requestFor(const Graph& isolated, bool tune);

/// The profilable nodes, with those together that would get the same kernel. Throws Cancelled.
std::vector<std::vector<NodeId>> equalGemms(const Graph& graph, const std::stop_token& stop);

struct RankedGemm {
    NodeId node;  ///< The first of `count` equal ones.
    std::size_t count;
    std::shared_ptr<const ProfileState> state;
    double savedMicroseconds;  ///< By all of them together; 0 without a report.
};

/// The GEMMs that were profiled as they stand in the graph, by the time that fusing saves.
std::vector<RankedGemm> rankedGemms(const OpenGraph& open);

/// The selected GEMM's run and sweep, and then every other GEMM that has been timed.
std::vector<gpu::Report> reportsOf(const OpenGraph& open, const ProfileState& selected);
/// A row for each report. No cell can be taken for a formula.
std::string reportsCsv(const std::vector<gpu::Report>& reports);

}  // namespace fxlens
