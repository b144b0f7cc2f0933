#pragma once

#include "core/ir/Argument.h"
#include "core/ir/DType.h"

/// Kinds of dtypes, and PyTorch's promotion.
namespace fxlens::meta {

/// By any of its names, such as "float32", "torch.float" or the method "byte".
std::optional<DType> dtypeCalled(std::string_view name);
std::optional<DType> dtypeIn(const Argument& argument);

bool isFloat(DType dtype);
bool isComplex(DType dtype);
/// Booleans too.
bool isIntegral(DType dtype);
DType promote(DType a, DType b);
/// float32 for integers and booleans.
DType floating(DType dtype);
/// float32 for the narrower floats.
DType accumulated(DType dtype);
DType realOf(DType dtype);
DType complexOf(DType dtype);

}  // namespace fxlens::meta
