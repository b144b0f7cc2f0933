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
inline const Name kFlexGemm = "torch.ops.higher_order.flex_gemm";

}  // namespace fxlens::target
