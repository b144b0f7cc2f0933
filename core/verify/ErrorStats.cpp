#include "core/verify/ErrorStats.h"

#include <algorithm>
#include <cmath>

namespace fxlens::eval {

ErrorStats gapBetween(Line expected, Line actual, DType dtype) {
    // A mask's "lowest number" stands for infinity, and would hide every error beside it.
    const double huge = epsilonOf(dtype) > 0 && infoOf(dtype).bytes > 1
                            ? std::min(largestOf(dtype) / 2, 1e30)
                            : kInfinity;
    const auto largestIn = [&](Line line) {
        double top = 0;
        for (const double value : line)
            if (std::fabs(value) < huge) top = std::max(top, std::fabs(value));
        return top;
    };
    ErrorStats gap{expected.size()};
    double scale = largestIn(expected), worst = 0;
    if (scale == 0) scale = largestIn(actual);
    for (std::size_t i = 0; i < expected.size(); ++i) {
        const double a = expected[i], b = actual[i];
        if (std::isfinite(a)) ++gap.finite;
        if (a == b || (std::isnan(a) && std::isnan(b))) continue;
        ++gap.unequal;
        double badness = 0;
        if (std::isfinite(a) && std::isfinite(b)) {
            const bool outsized = std::max(std::fabs(a), std::fabs(b)) >= huge;
            badness = std::fabs(a - b) / (outsized ? std::max(std::fabs(a), std::fabs(b)) : scale);
            gap.absolute = std::max(gap.absolute, std::fabs(a - b));
            gap.relative = std::max(gap.relative, badness);
            if (badness > kLargeError * epsilonOf(dtype)) ++gap.far;
        } else if (!(std::fabs(a) >= huge && std::fabs(b) >= huge && (a < 0) == (b < 0))) {
            const bool blurred =
                !std::isfinite(a) && !std::isfinite(b) && std::isnan(a) != std::isnan(b);
            ++(blurred ? gap.blurred : std::isfinite(b) ? gap.lost : gap.spoilt);
            badness = blurred ? 0.01 : 1;
        }
        if (badness > worst) {
            worst = badness;
            gap.worst = i;
        }
    }
    return gap;
}

}  // namespace fxlens::eval
