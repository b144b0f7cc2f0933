#pragma once

#include "core/ops/meta/Derive.h"

namespace fxlens {

struct BodyCall {
    SubgraphId body = SubgraphId::None;
    Value::List operands;  ///< For its inputs, in order.
};

/// A higher-order call that only runs its body once, as flex_gemm does.
struct PlainCall {
    Argument body;
    std::vector<Argument> operands;
};

std::optional<PlainCall> plainCallOf(const Call& call);

/// A call of a higher-order operator, or of a module whose code the file holds.
bool isHigherOrder(const Graph& graph, NodeId id);

/// The bodies that a node calls. Empty for an operator whose convention we do not know.
std::vector<BodyCall> bodyCallsOf(const Graph& graph, NodeId id, const ValueOf& valueOf);

/// `run` gives what a body returns.
Derived deriveHigherOrder(const Graph& graph, NodeId id, const ValueOf& valueOf,
                          const std::function<Value(const BodyCall&)>& run);

/// A node's value, an integer, or a list of such.
Value valueOfArgument(const Argument& argument, const ValueOf& valueOf);

}  // namespace fxlens
