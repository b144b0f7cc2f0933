#pragma once

#include "core/gemm/fusion/GemmRegion.h"
#include "core/ir/Rewriter.h"

namespace fxlens {

/// Puts a flex_gemm in the region's place, and returns it.
NodeId fuse(Rewriter& rewriter, const GemmRegion& region);

// These give a graph of one flex_gemm and its operands, with bound symbols replaced by their
// values.

/// `originals` gets the node of `graph` for which each node of the body stands.
Graph isolatedRegion(const Graph& graph, const GemmRegion& region,
                     std::map<NodeId, NodeId>* originals = nullptr);
/// `node` is a flex_gemm, or a product whose region is taken. Throws InputError.
Graph isolatedGemm(const Graph& graph, NodeId node);
/// `body` is a graph without subgraphs. Its first GEMM takes its first inputs.
Graph flexGemmAround(const Graph& body, bool fastMath);

/// What fuses with a product, and why no more does. Throws InputError.
std::string epilogueSummary(const Graph& graph, NodeId product);

/// Equal for two isolated graphs that differ in names alone.
std::string structureOf(const Graph& isolated);

}  // namespace fxlens
