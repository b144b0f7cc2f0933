#pragma once

#include "core/ir/Graph.h"

/// What a recording tells of a graph besides its nodes and operators. Like the schemas of custom
/// operators, it is kept among the graph's declarations, and holds in every state.
namespace fxlens {

/// The elements of a small attribute, in row-major order. With none, they are not known.
void declareConstant(Graph& graph, std::string_view target, const std::vector<double>& elements);
std::optional<std::vector<double>> declaredConstant(const Graph& graph, Name target);

/// Adds a condition on the symbols under which the graph is run, such as "s0 <= 1024".
void declareGuard(Graph& graph, std::string_view left, std::string_view relation,
                  std::string_view right);
/// Whether PyTorch would run the graph at these sizes. A guard that cannot be evaluated fails, and
/// one that mentions none of the `changed` symbols holds.
bool guardsAllow(const Graph& graph, const Bindings& sizes, const std::set<std::string>& changed);

}  // namespace fxlens
