#pragma once

#include "core/ops/OperatorTable.h"
#include "core/ops/meta/Overloads.h"

namespace fxlens::meta {

using In = const Invocation&;

using RuleTable = std::vector<OperatorRow<ShapeRule>>;

/// The rows of all the tables below.
const OperatorIndex<ShapeRule>& shapeRules();

RuleTable pointwiseRules();
RuleTable viewRules();
RuleTable reshapeRules();
RuleTable copyRules();
RuleTable factoryRules();
RuleTable reductionRules();
RuleTable normalizationRules();
RuleTable indexingRules();
RuleTable matmulRules();
RuleTable attentionRules();
RuleTable convolutionRules();
RuleTable signalRules();
RuleTable pythonRules();

// What one family's rules use of another's.

/// A new tensor of the broadcast shape, laid out as a pointwise operator lays it out.
Tensor pointwise(std::span<const Tensor* const> tensors, DType dtype);
Tensor pointwise(const Tensor& tensor);
void requireSameDevice(const Tensor& a, const Tensor& b);

Tensor permuted(const Tensor& tensor, const Dims& order);
Tensor transposed(Tensor tensor, std::int64_t a, std::int64_t b);
Tensor unsqueezed(const Tensor& tensor, std::size_t d);
Tensor expanded(const Tensor& self, Sizes shape);
Tensor selected(Tensor tensor, std::size_t d, const Sym& index);
Tensor sliced(Tensor tensor, std::size_t d, const std::optional<Sym>& start,
              const std::optional<Sym>& end, const Sym& step);
/// A view if the strides allow one, or else a copy.
Tensor reshaped(const Tensor& tensor, Sizes shape);
/// Indexing by tensors; null skips a dimension.
Tensor indexed(In op, const Tensor& tensor, const std::vector<const Tensor*>& indices);
Sizes reducedShape(const Sizes& shape, const Dims& dims, bool keep);
/// A character for each dimension; digits for those under "...".
struct EinsumLabels {
    std::vector<std::string> operands;
    std::string result;
};
EinsumLabels einsumLabels(In op);
/// The gradients that `output_mask` asks for.
Results masked(In op, Results gradients);

inline Result same(In op) { return op.self(); }
inline Result likeSelf(In op) { return freshLike(op.self()); }
inline Result contiguousLikeSelf(In op) { return fresh(op.self(), op.self().shape); }

}  // namespace fxlens::meta
