#pragma once

#include <array>
#include <functional>

#include "core/ops/Schema.h"

namespace fxlens {

/// The side of the blocks that Hopper scales by: 1x128 or 128x128.
constexpr std::int64_t kScaleBlock = 128;

/// Which elements of an operand of _scaled_mm share a float32 scale. The rows of B are along N.
struct Fp8Scaling {
    std::int64_t rows = 1;  ///< 0 for all of them.
    bool inBlocks = false;  ///< Each kScaleBlock of K have their own; else all of K has one.
};

/// A call's argument by its parameter's name. None if there is no such parameter.
using ArgumentNamed = std::function<Argument(const char*)>;

/// The scales of A and of B in a call of _scaled_mm or _scaled_mm_v2. Empty unless the call has one
/// tensor for each, in no swizzled order, and multiplies along the usual dimensions.
std::optional<std::array<Argument, 2>> scalesIn(const ArgumentNamed& argument);

/// Whether the first dimension of the scales of `side`, 0 for A, goes along K.
bool scalesStartWithK(const ArgumentNamed& argument, std::size_t side);

/// What those scales, with the rows first, mean for an operand of `rows` x `k`. _scaled_mm tells by
/// their shape, and _scaled_mm_v2 by a recipe. Empty for MX and NVFP4, and for a wrong shape.
std::optional<Fp8Scaling> scalingOf(const ArgumentNamed& argument, std::size_t side,
                                    const std::vector<std::int64_t>& shape, std::int64_t rows,
                                    std::int64_t k);

}  // namespace fxlens
