#pragma once

#include "core/base/Name.h"

/// The targets that C++ code names.
namespace fxlens::target {

inline const Name kGetItem = "operator.getitem";
inline const Name kSetItem = "operator.setitem";
inline const Name kGetAttr = "getattr";

inline const Name kView = "torch.ops.aten.view.default";
inline const Name kPermute = "torch.ops.aten.permute.default";
inline const Name kTranspose = "torch.ops.aten.transpose.int";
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
inline const Name kFlexGemm = "torch.ops.higher_order.flex_gemm";

}  // namespace fxlens::target
