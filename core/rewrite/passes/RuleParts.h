#pragma once

#include <stdexcept>

#include "core/ir/Targets.h"
#include "core/ops/Sizes.h"
#include "core/rewrite/pattern/Rule.h"

/// What the built-in rules are written with.
namespace fxlens {

namespace target {

inline const Name kViewDType = "torch.ops.aten.view.dtype";
inline const Name kExpand = "torch.ops.aten.expand.default";
inline const Name kSlice = "torch.ops.aten.slice.Tensor";
inline const Name kFull = "torch.ops.aten.full.default";
inline const Name kConvert = "torch.ops.prims.convert_element_type.default";
inline const Name kAdd = "torch.ops.aten.add.Tensor";
inline const Name kSub = "torch.ops.aten.sub.Tensor";
inline const Name kMul = "torch.ops.aten.mul.Tensor";
inline const Name kMulScalar = "torch.ops.aten.mul.Scalar";
inline const Name kDiv = "torch.ops.aten.div.Tensor";
inline const Name kNeg = "torch.ops.aten.neg.default";
inline const Name kEqScalar = "torch.ops.aten.eq.Scalar";
inline const Name kNot = "torch.ops.aten.logical_not.default";
inline const Name kWhere = "torch.ops.aten.where.self";
inline const Name kAmax = "torch.ops.aten.amax.default";
inline const Name kSum = "torch.ops.aten.sum.dim_IntList";
inline const Name kAnyDim = "torch.ops.aten.any.dim";
inline const Name kMm = "torch.ops.aten.mm.default";
inline const Name kBmm = "torch.ops.aten.bmm.default";
inline const Name kSqueeze = "torch.ops.aten.squeeze.dim";
inline const Name kUnsqueeze = "torch.ops.aten.unsqueeze.default";
inline const Name kRand = "torch.ops.aten.rand.default";
inline const Name kIota = "torch.ops.prims.iota.default";
inline const Name kIndex = "torch.ops.aten.index.Tensor";
inline const Name kIndexPut = "torch.ops.aten.index_put.default";
inline const Name kSdpa = "torch.ops.aten.scaled_dot_product_attention.default";

}  // namespace target

/// Declines from deep within a rewrite. Its text is a sentence.
struct Declined : std::runtime_error {
    using std::runtime_error::runtime_error;
};

/// A rule whose rewrite may throw Declined.
Rule guardedRule(Name name, Pattern pattern,
                 std::function<Outcome(const Match&, Rewriter&)> rewrite);

/// What the graph states of a tensor. Throws Declined if it is none, or nothing is stated.
TensorMeta tensorAt(const Graph& graph, const Argument& argument);

/// Any call of one of these operators, with its keyword arguments captured.
Pattern anyCallOf(std::vector<Name> targets);
/// The output node of a graph or subgraph.
Pattern outputPattern();

/// "cuda" for "cuda:0".
std::string_view deviceTypeOf(const TensorMeta& tensor);
bool isOnGpu(const TensorMeta& tensor);
/// "float32"
std::string_view nameOf(DType dtype);
std::optional<DType> dtypeIn(const Argument& argument);
/// Whether an add or sub scales its second operand.
bool hasAlpha(const Call& call);

namespace literal {

inline Argument integer(std::int64_t value) { return Argument::integer(value); }
Argument integers(const std::vector<std::int64_t>& values);
Argument dtype(DType value);
Argument device(Name name);

}  // namespace literal

}  // namespace fxlens
