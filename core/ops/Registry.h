#pragma once

#include "core/ir/Graph.h"
#include "core/ops/Operator.h"

/// The operators by name. All of it is thread-safe, and an Operator lives until the program ends.
namespace fxlens {

/// The overload "aten.add.Tensor", or null.
const Operator* operatorNamed(std::string_view name);

/// The overloads of a packet such as "aten.add", by name.
std::vector<const Operator*> overloadsOf(std::string_view packet);
/// The same without those that write to an `out` argument.
std::vector<const Operator*> pureOverloadsOf(std::string_view packet);

/// The names of all overloads, in order, or of those with one of PyTorch's tags.
std::vector<std::string_view> operatorNames(std::string_view tag = {});

/// Tells a graph, and the copies made of it from then on, of a custom operator. `name` is
/// "mylib.scale.default", `signature` is "(Tensor(a!) x, float by) -> ()", and `tags` are
/// PyTorch's, separated by spaces. Throws std::invalid_argument if `signature` is no schema.
void declareOperator(Graph& graph, std::string_view name, std::string_view signature,
                     std::string_view tags = {});
/// What the graph was told of a target such as "torch.ops.mylib.scale.default", or null.
const Operator* declaredOperator(const Graph& graph, Name target);

}  // namespace fxlens
