#pragma once

#include "core/ops/meta/Metadata.h"

namespace fxlens {

struct NodeValue {
    Derived derived;
    bool stated = false;
};

/// The value of any node: an input, a call, or a higher-order call, whose bodies it walks.
NodeValue valueOfNode(const Graph& graph, NodeId id, Fallback fallback, const ValueOf& valueOf);

/// What `caller` passes to the inputs of `body`; unknown for those that the operator makes up.
Value::List operandsFor(const Graph& graph, NodeId caller, SubgraphId body, const ValueOf& valueOf);

/// The body that the value of a get_attr node stands for, or None.
SubgraphId bodyIn(const Value& value);

/// The value as an input holds it: in a storage of its own, at offset 0 unless it has one.
Value inOwnStorage(const Value& value, NodeId input);

}  // namespace fxlens
