#pragma once

#include <span>

#include "core/ops/meta/Tensors.h"

/// Strides and memory formats, with PyTorch's meaning.
namespace fxlens::meta {

enum class Format : std::uint8_t { Preserve, Contiguous, ChannelsLast };

inline std::size_t rank(const Tensor& tensor) { return tensor.shape.size(); }
void requireRank(const Tensor& tensor, std::size_t least, std::size_t most = 64);
/// Counted from the end if negative. A scalar's is 1.
const Sym& sizeAt(const Tensor& tensor, std::int64_t dimension);
/// Throws Underivable for a tensor without strides.
const Sizes& strides(const Tensor& tensor);

/// A new contiguous tensor on the device of `like`.
Tensor fresh(const Tensor& like, Sizes shape);
Tensor fresh(const Tensor& like, Sizes shape, DType dtype);
Tensor withStrides(Tensor tensor, Sizes stride);
/// For a result whose layout we cannot tell.
Tensor withUnknownStrides(Tensor tensor);
Tensor withDType(Tensor tensor, DType dtype);
Tensor inFormat(Tensor tensor, Format format);
/// A new tensor, as `empty_like` makes it.
Tensor freshLike(const Tensor& like, Format format = Format::Preserve);
/// A new tensor in the format that `like` suggests, as pooling and convolution make it.
Tensor freshInFormatOf(const Tensor& like, Sizes shape);

/// Dimensions from the outermost in memory to the innermost, as a pointwise operator orders them.
Dims dimensionOrder(std::span<const Tensor* const> tensors, const Sizes& shape);
Dims dimensionOrder(const Tensor& tensor);
Sizes stridesInOrder(const Sizes& shape, const Dims& order);
/// The strides of `tensor.view(shape)`; empty if that needs a copy. `shape` has as many elements.
std::optional<Sizes> viewStrides(const Tensor& tensor, const Sizes& shape);
bool isContiguous(const Tensor& tensor, Format format = Format::Contiguous);
/// Without gaps and overlaps, in any order of the dimensions.
bool isDense(const Tensor& tensor);
Format suggestedFormat(const Tensor& tensor);

}  // namespace fxlens::meta
