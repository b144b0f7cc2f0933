#pragma once

#include "core/verify/Sites.h"

/// What in-place operators add to a site.
namespace fxlens::eval {

/// Adds to a site all that reads or writes a storage that the site uses and that something writes.
/// Returns the nodes that it has looked at.
std::set<NodeId> addAliases(const Sides& sides, Site& site);

/// Whether the writes of the graph cannot matter to a site of a step that leaves them alone: it
/// computes new tensors or ones that are only read, and all is read between the same two writes.
bool liesBetweenWrites(const Sides& sides, const Site& site);

}  // namespace fxlens::eval
