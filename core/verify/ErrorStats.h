#pragma once

#include <string>

#include "core/ops/eval/Array.h"

namespace fxlens::eval {

/// How far each element of a result is from what it should be.
struct ErrorStats {
    std::vector<double> expected, actual;
    /// Between numbers; 0 where either is NaN or infinite.
    std::vector<double> distances;
    /// The size of a usual element, which a mask's large constants do not sway. An element that
    /// happens to be smaller is measured against this.
    double typical = 0;

    std::size_t finite = 0;  ///< Of the expected ones.
    std::size_t unequal = 0;
    std::size_t lost = 0;     ///< NaN or infinity was expected, and a number came.
    std::size_t spoilt = 0;   ///< A number was expected and none came, or the other infinity did.
    std::size_t blurred = 0;  ///< NaN for infinity, or infinity for NaN.
    bool flipsZero = false;   ///< -0.0 for 0.0, or the reverse.
    double overall = 0;       ///< The error relative to the result, as root mean squares.
    double largest = 0;       ///< Of the relative errors.
    std::size_t worst = 0;    ///< The element that shows the difference best.

    ErrorStats(std::vector<double> before, std::vector<double> after, DType dtype);

    std::size_t count() const { return expected.size(); }
    double share(std::size_t some) const { return real(some) / real(count()); }
    std::size_t special() const { return lost + spoilt + blurred; }
    /// What the error of an element is relative to.
    double scaleAt(std::size_t i) const;

    /// "is off by 87%: one element is 0.12, where it was 0.93"
    std::string errorText(DType dtype) const;
    /// "gains NaN or infinity in 3 of 64 elements"
    std::string specialText() const;
};

}  // namespace fxlens::eval
