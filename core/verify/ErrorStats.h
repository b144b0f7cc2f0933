#pragma once

#include "core/ops/eval/Array.h"

namespace fxlens::eval {

/// How far the elements of a result are from what they should be.
struct ErrorStats {
    std::size_t count = 0;
    std::size_t finite = 0;  ///< Of the expected ones.
    std::size_t unequal = 0;
    std::size_t lost = 0;     ///< NaN or infinity was expected, and a number came.
    std::size_t spoilt = 0;   ///< A number was expected and none came, or the other infinity did.
    std::size_t blurred = 0;  ///< NaN for infinity, or infinity for NaN.
    std::size_t far = 0;      ///< Off by more than rounding explains.
    double absolute = 0;      ///< The largest difference between numbers.
    double relative = 0;      ///< The same, relative to the largest element.
    std::size_t worst = 0;    ///< The element that shows it best.

    double share(std::size_t some) const { return real(some) / real(count); }
};

/// An error of more epsilons than this is never taken for rounding.
constexpr double kLargeError = 1000;

ErrorStats gapBetween(Line expected, Line actual, DType dtype);

}  // namespace fxlens::eval
