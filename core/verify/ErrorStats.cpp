#include "core/verify/ErrorStats.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace fxlens::eval {
namespace {

/// An element this many times the typical one is a mask's constant, or hides the others as one
/// does.
constexpr double kOutsized = 1000;

/// The root mean square, unless many elements are far smaller than that.
double typicalIn(const std::vector<double>& values, double huge) {
    std::vector<double> sizes;
    double squares = 0;
    for (const double value : values) {
        if (value == 0 || !(std::fabs(value) < huge)) continue;
        sizes.push_back(std::fabs(value));
        squares += value * value;
    }
    if (sizes.empty()) return 0;
    const auto tenth = sizes.begin() + std::ssize(sizes) / 10;
    std::nth_element(sizes.begin(), tenth, sizes.end());
    return std::min(std::sqrt(squares / real(sizes.size())), 16 * *tenth);
}

/// With two digits, and no exponent: "87%", "0.0012%", "a factor of 3400".
std::string proportionText(double ratio) {
    if (ratio >= 1e6) return "a factor of over a million";
    if (ratio >= 10) return fmt::format("a factor of {:.0f}", ratio);
    if (ratio < 1e-10) return "less than 0.00000001%";
    const int decimals = std::max(0, 1 - static_cast<int>(std::floor(std::log10(100.5 * ratio))));
    return fmt::format("{:.{}f}%", 100 * ratio, decimals);
}

/// With just enough digits to tell them apart.
std::string pairText(double now, double was) {
    const double size = std::max(std::fabs(now), std::fabs(was));
    int digits = size >= 1000 && size < 1e9 ? 1 + static_cast<int>(std::log10(size)) : 3;
    while (digits < 17 &&
           fmt::format("{:.{}g}", now, digits) == fmt::format("{:.{}g}", was, digits))
        ++digits;
    return fmt::format("{0:.{2}g}, where it was {1:.{2}g}", now, was, digits);
}

}  // namespace

ErrorStats::ErrorStats(std::vector<double> before, std::vector<double> after, DType dtype)
    : expected(std::move(before)), actual(std::move(after)), distances(expected.size()) {
    // A mask's "lowest number" stands for infinity.
    const double huge = epsilonOf(dtype) > 0 && infoOf(dtype).bytes > 1
                            ? std::min(largestOf(dtype) / 2, 1e30)
                            : kInfinity;
    const double *as = expected.data(), *bs = actual.data();
    for (std::size_t i = 0, end = count(); i < end; ++i) {
        const double a = as[i], b = bs[i];
        if (a - a == 0) ++finite;
        if (a != b && (a == a || b == b)) ++unequal;
        if (a == 0 && b == 0 && std::signbit(a) != std::signbit(b)) flipsZero = true;
    }
    if (unequal == 0) return;
    typical = typicalIn(expected, huge);
    if (typical == 0) typical = typicalIn(actual, huge);
    double errors = 0, sizes = 0, worstBadness = 0;
    for (std::size_t i = 0, end = count(); i < end; ++i) {
        const double a = as[i], b = bs[i];
        double badness = 0;
        if (std::isfinite(a) && std::isfinite(b)) {
            if (a == 0 && b == 0) continue;
            const double scale = scaleAt(i);
            distances[i] = std::fabs(a - b);
            badness = std::min(distances[i] / scale, 1e100);
            if (scale <= kOutsized * typical) {
                errors += (distances[i] / typical) * (distances[i] / typical);
                sizes += (a / typical) * (a / typical);
            }
            largest = std::max(largest, badness);
        } else if (a != b && !(std::isnan(a) && std::isnan(b)) &&
                   !(std::fabs(a) >= huge && std::fabs(b) >= huge && (a < 0) == (b < 0))) {
            const bool blurs =
                !std::isfinite(a) && !std::isfinite(b) && std::isnan(a) != std::isnan(b);
            ++(blurs ? blurred : std::isfinite(b) ? lost : spoilt);
            badness = blurs ? 0.01 : 1;
        }
        if (badness > worstBadness) {
            worstBadness = badness;
            worst = i;
        }
    }
    overall = sizes > 0 && errors > 0 ? std::sqrt(errors / sizes) : std::min(largest, 1.0);
}

double ErrorStats::scaleAt(std::size_t i) const {
    const double scale = std::max(std::fabs(expected[i]), typical);
    return scale > 0 ? scale : std::fabs(actual[i]);
}

std::string ErrorStats::errorText(DType dtype) const {
    if (epsilonOf(dtype) == 0)
        return fmt::format("differs in {} of {} elements: one is {:.0f}, where it was {:.0f}",
                           unequal, count(), actual[worst], expected[worst]);
    return fmt::format("is off by {}: one element is {}", proportionText(overall),
                       pairText(actual[worst], expected[worst]));
}

std::string ErrorStats::specialText() const {
    return fmt::format("{} NaN or infinity in {} of {} elements",
                       lost > spoilt + blurred ? "loses" : "gains", special(), count());
}

}  // namespace fxlens::eval
