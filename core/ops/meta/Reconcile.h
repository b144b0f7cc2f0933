#pragma once

#include "core/ir/Node.h"

namespace fxlens {

/// Takes into a derived value what only the file can know: the names of unbacked sizes, the dtype
/// that autocast chose, and the layout of the attention kernel that ran.
void reconcile(const Node& node, NodeId id, Value& derived);

}  // namespace fxlens
