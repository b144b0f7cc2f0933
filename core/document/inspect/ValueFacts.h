#pragma once

#include "core/document/inspect/NodeFacts.h"

namespace fxlens {

/// A node's result. Each part is marked as stated, derived, stale or unknown.
std::vector<Fact> valueFacts(const Graph& graph, const Metadata& metadata, NodeId id);

/// Where the first elements of a tensor lie in its storage, along two of its dimensions.
struct AddressGrid {
    std::string subscript;  ///< "[0, i, j]": i counts the rows and j the columns.
    std::vector<std::vector<std::int64_t>> rows;
    bool moreRows = false, moreColumns = false;
};

/// Empty for a scalar, and for unknown or symbolic strides.
AddressGrid addressGridOf(const Graph& graph, const Metadata& metadata, NodeId id);

}  // namespace fxlens
