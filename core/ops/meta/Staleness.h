#pragma once

#include "core/ir/Lint.h"
#include "core/ops/meta/Metadata.h"

namespace fxlens {

/// The first thing in which a stated value and a derived one provably differ: "dtype", "shape",
/// "stride", "offset", "device" or "value". Empty if they agree as far as both are known.
std::string_view disagreement(const Value& stated, const Value& derived);

/// The same for a node, with the graph's bound symbols put in.
std::string_view disagreement(const Graph& graph, const Metadata& metadata, NodeId id);

struct MetadataProblems {
    std::vector<Problem> errors;
    /// Only where it begins: the nodes that inherit a disagreement are counted in the message.
    std::vector<Problem> stale;
};

MetadataProblems metadataProblems(const Graph& graph, const Metadata& metadata);

}  // namespace fxlens
