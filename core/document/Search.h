#pragma once

#include "core/ops/meta/Metadata.h"

namespace fxlens {

/// The nodes that fit every word of `query`, in program order, with a node of exactly that name
/// first. A word is a text or a /regular expression/, after one of `name:`, `op:`, `dtype:`,
/// `shape:`, `module:`, `file:`, `code:` and `param:` if it is to fit only there. Source text is
/// searched without `code:` too, if nothing else fits. Case does not count.
std::vector<NodeId> searchNodes(const Graph& graph, const Metadata& metadata,
                                std::string_view query);

/// Why the query cannot be read, and so finds nothing; or else empty.
std::string problemOfQuery(std::string_view query);

}  // namespace fxlens
