#include <algorithm>
#include <cmath>

#include "core/base/Strings.h"
#include "core/ops/eval/kernels/Kernels.h"

namespace fxlens::eval {
namespace {

// Adaptive averaging and interpolation are linear maps that treat each dimension by itself.

struct Tap {
    std::size_t output, input;
    double weight;
};

/// The factor that the call gives for a spatial dimension, or 0.
double givenScale(In op, std::size_t dim, std::size_t count) {
    if (op.flag("recompute_scale_factor")) return 0;
    for (const char* name : {"scale_factors", "scale_factor"})
        if (op.has(name))
            return (op[name].isSequence() ? op[name].items().at(dim) : op[name])
                .asNumber()
                .value_or(0);
    constexpr std::array names{"scales_d", "scales_h", "scales_w"};
    return op.scalar(count == 1 ? "scales" : names.at(3 - count + dim));
}

std::vector<Tap> tapsOf(In op, std::size_t from, std::size_t to, double scale) {
    const std::string_view mode = op.has("mode") ? op.text("mode") : op.name();
    if (op.flag("antialias") || contains(mode, "cubic")) op.decline();
    // PyTorch finds the places in single precision.
    const auto single = [](double x) { return roundTo(DType::Float32, x); };
    const double step = single(scale > 0 ? 1 / scale : real(from) / real(to));
    const auto inside = [&](double place) {
        return std::min(static_cast<std::size_t>(place), from - 1);
    };
    std::vector<Tap> taps;
    for (std::size_t i = 0; i < to && from > 0; ++i) {
        if (contains(mode, "avg") || mode == "area") {
            const std::size_t start = i * from / to, end = ((i + 1) * from + to - 1) / to;
            for (std::size_t k = start; k < end; ++k) taps.push_back({i, k, 1 / real(end - start)});
        } else if (contains(mode, "nearest")) {
            taps.push_back(
                {i, inside(single((real(i) + (contains(mode, "exact") ? 0.5 : 0)) * step)), 1});
        } else {
            const double place = op.flag("align_corners")
                                     ? real(i) * real(from - 1) / std::fmax(real(to) - 1, 1)
                                     : std::fmax((real(i) + 0.5) * step - 0.5, 0);
            const double fraction = from == to ? 0 : place - std::floor(place);
            taps.push_back({i, from == to ? i : inside(place), 1 - fraction});
            taps.push_back({i, inside(place + 1), fraction});
        }
    }
    return taps;
}

Outputs resample(In op) {
    const bool backward = op.name().ends_with("backward");
    const Shape shape = op.resultShape();
    Array array = op.array(0);
    const std::size_t count =
        contains(op.name(), "avg")
            ? static_cast<std::size_t>(op.name()[op.name().find_first_of("123")] - '0')
            : shape.size() - 2;
    for (std::size_t k = 0; k < count; ++k) {
        const std::size_t d = shape.size() - count + k, given = array.shape.at(d);
        const auto taps = tapsOf(op, backward ? shape[d] : given, backward ? given : shape[d],
                                 givenScale(op, k, count));
        array = alongLines(array, d, shape[d], [&](Line from, std::span<double> to) {
            for (const Tap& tap : taps)
                to[backward ? tap.input : tap.output] +=
                    from[backward ? tap.output : tap.input] * tap.weight;
        });
    }
    return array;
}

}  // namespace

KernelTable resamplingKernels() {
    return {
        {"adaptive_avg_pool1d adaptive_avg_pool2d adaptive_avg_pool3d _adaptive_avg_pool2d "
         "_adaptive_avg_pool3d _adaptive_avg_pool2d_backward _adaptive_avg_pool3d_backward "
         "upsample_nearest1d upsample_nearest2d upsample_nearest3d _upsample_nearest_exact1d "
         "_upsample_nearest_exact2d _upsample_nearest_exact3d upsample_linear1d "
         "upsample_bilinear2d "
         "upsample_trilinear3d upsample_nearest1d_backward upsample_nearest2d_backward "
         "upsample_nearest3d_backward upsample_linear1d_backward upsample_bilinear2d_backward "
         "upsample_trilinear3d_backward",
         resample},
    };
}

}  // namespace fxlens::eval
