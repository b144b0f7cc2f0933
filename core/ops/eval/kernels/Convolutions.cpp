#include <algorithm>
#include <cmath>

#include "core/base/Strings.h"
#include "core/ops/eval/kernels/Kernels.h"

namespace fxlens::eval {
namespace {

/// What each tap of a sliding window reads: a place in a plane of the input, or one of these.
constexpr std::int64_t kPadding = -1, kBeyondPadding = -2;

struct Windows {
    std::size_t count, taps, plane;
    std::vector<std::int64_t> places;  ///< By window, and then by tap.

    std::int64_t at(std::size_t window, std::size_t tap) const {
        return places[window * taps + tap];
    }
};

Shape lastOf(const Shape& shape, std::size_t count) {
    if (count > shape.size()) throw NotEvaluable("a window has too many dimensions");
    return {shape.end() - static_cast<std::ptrdiff_t>(count), shape.end()};
}

std::int64_t setting(In op, const char* name, std::size_t dim, std::size_t defaultValue) {
    const auto given = op.text(name).empty() ? op.integers(name) : std::vector<std::int64_t>();
    return given.empty() ? static_cast<std::int64_t>(defaultValue)
                         : given[std::min(dim, given.size() - 1)];
}

/// The windows at each place of `output` over `input`. Only their last dimensions count.
Windows windowsOf(In op, const Shape& input, const Shape& output, const Shape& kernel) {
    const Shape from = lastOf(input, kernel.size()), to = lastOf(output, kernel.size());
    const Shape outer = rowMajor(to), inner = rowMajor(kernel);
    Windows windows{countOf(to), countOf(kernel), countOf(from)};
    windows.places.resize(countOf({windows.count, windows.taps}));
    for (std::size_t d = 0; d < kernel.size(); ++d) {
        const std::int64_t stride = setting(op, "stride", d, op.has("weight") ? 1 : kernel[d]);
        const std::int64_t dilation = setting(op, "dilation", d, 1);
        const std::int64_t padding = op.text("padding") == "same"
                                         ? dilation * static_cast<std::int64_t>(kernel[d] - 1) / 2
                                         : setting(op, "padding", d, 0);
        const auto size = static_cast<std::int64_t>(from[d]);
        for (std::size_t i = 0; i < windows.places.size(); ++i) {
            const auto window = static_cast<std::int64_t>(i / windows.taps / outer[d] % to[d]);
            const auto tap = static_cast<std::int64_t>(i % windows.taps / inner[d] % kernel[d]);
            const std::int64_t at = window * stride + tap * dilation - padding;
            std::int64_t& place = windows.places[i];
            if (at < 0 || at >= size)
                place = std::min(place, at < size + padding ? kPadding : kBeyondPadding);
            else if (place >= 0)
                place = place * size + at;
        }
    }
    return windows;
}

/// The three sides of a convolution that is not transposed. Each is linear in the other two.
struct Convolution {
    Array input, weight, output;
};

/// Adds to one side what the other two give.
void accumulate(In op, Convolution& sides, Array Convolution::* wanted) {
    auto& [input, weight, output] = sides;
    if (weight.size() == 0 || output.size() == 0 || input.size() == 0) return;
    const Windows windows =
        windowsOf(op, input.shape, output.shape, lastOf(weight.shape, weight.rank() - 2));
    const std::size_t filters = weight.shape[0], depth = weight.shape[1],
                      groups = op.count("groups");
    const std::size_t batch = output.size() / windows.count / filters;
    if (groups == 0 || filters % groups != 0 ||
        input.size() != batch * groups * depth * windows.plane)
        op.decline();
    for (std::size_t i = 0; i < batch * filters * depth; ++i) {
        const std::size_t channel = i % depth, filter = i / depth % filters;
        const std::size_t group = i / depth / filters * groups + filter / (filters / groups);
        double* x = &input[(group * depth + channel) * windows.plane];
        double* w = &weight[(filter * depth + channel) * windows.taps];
        double* y = &output[i / depth * windows.count];
        for (std::size_t window = 0; window < windows.count; ++window) {
            for (std::size_t tap = 0; tap < windows.taps; ++tap) {
                const std::int64_t place = windows.at(window, tap);
                // The padding's zeros count too, as a weight may be NaN.
                if (wanted == &Convolution::output)
                    y[window] += (place < 0 ? 0 : x[place]) * w[tap];
                if (place < 0) continue;
                if (wanted == &Convolution::input) x[place] += y[window] * w[tap];
                if (wanted == &Convolution::weight) w[tap] += y[window] * x[place];
            }
        }
    }
}

/// The sides that are the operator's operand and its result.
std::pair<Array Convolution::*, Array Convolution::*> directionOf(In op) {
    if (op.flag("transposed") || contains(op.name(), "transpose"))
        return {&Convolution::output, &Convolution::input};
    return {&Convolution::input, &Convolution::output};
}

Outputs convolution(In op) {
    const auto [from, to] = directionOf(op);
    Convolution sides{.weight = op.array("weight")};
    sides.*from = op.array(0);
    sides.*to = Array(op.resultShape(), 0);
    accumulate(op, sides, to);
    Array bias = op.array("bias", 0);
    bias.shape.resize(sides.weight.rank() - 1, 1);
    return sides.*to + bias;
}

Outputs convolutionBackward(In op) {
    const auto [from, to] = directionOf(op);
    Convolution ofInput{.weight = op.array("weight")}, ofWeight{.weight = {op.shape("weight"), 0}};
    ofInput.*to = ofWeight.*to = op.array(0);
    ofInput.*from = Array(op.shape("input"), 0);
    ofWeight.*from = op.array("input");
    accumulate(op, ofInput, from);
    accumulate(op, ofWeight, &Convolution::weight);
    const Array& gradient = ofInput.*to;
    return {ofInput.*from, ofWeight.weight,
            summedTo(gradient, coordinates(gradient.shape, 1).shape)};
}

Shape kernelOf(In op) {
    const auto digit = op.name().find_first_of("123");
    return numbersOf(
        digit == std::string_view::npos
            ? op.sizes("kernel_size")
            : op.sizes("kernel_size", static_cast<std::size_t>(op.name()[digit] - '0')));
}

Outputs maxPool(In op) {
    const Array self = op.array(0);
    Array values(op.resultShape(), -kInfinity), indices(values.shape, -1);
    const Windows windows = windowsOf(op, self.shape, values.shape, kernelOf(op));
    const bool offsets = op.name().ends_with("offsets");
    for (std::size_t i = 0; i < values.size(); ++i) {
        for (std::size_t tap = 0; tap < windows.taps; ++tap) {
            const std::int64_t at = windows.at(i % windows.count, tap);
            if (at < 0) continue;
            const auto place = static_cast<std::size_t>(at);
            const double value = self[i / windows.count * windows.plane + place];
            if (!(value > values[i] || std::isnan(value) || indices[i] < 0)) continue;
            values[i] = value;
            indices[i] = real(offsets ? tap : place);
        }
    }
    return {values, indices};
}

Outputs offsetsToIndices(In op) {
    Array indices = op.array(0);
    const Windows windows =
        windowsOf(op, numbersOf(op.sizes("input_size")), indices.shape, kernelOf(op));
    for (std::size_t i = 0; i < indices.size(); ++i)
        indices[i] = static_cast<double>(
            windows.at(i % windows.count, checkedIndex(indices[i], windows.taps)));
    return indices;
}

Outputs maxPoolBackward(In op) {
    const Array indices = op.array("indices"), given = reshaped(op.array(0), indices.shape);
    Array gradient(op.shape("self"), 0);
    const std::size_t rank = contains(op.name(), "3d") ? 3 : 2;
    const std::size_t plane = countOf(lastOf(gradient.shape, rank));
    const std::size_t count = countOf(lastOf(given.shape, rank));
    for (std::size_t i = 0; i < given.size(); ++i)
        gradient.values.at(i / count * plane + checkedIndex(indices[i], plane)) += given[i];
    return gradient;
}

Outputs averagePool(In op) {
    const bool backward = op.name().ends_with("backward");
    Array input = backward ? Array(op.shape("self"), 0) : op.array(0);
    Array output = backward ? op.array(0) : Array(op.resultShape(), 0);
    const Windows windows = windowsOf(op, input.shape, output.shape, kernelOf(op));
    const std::int64_t leastCounted = op.flag("count_include_pad") ? kPadding : 0;
    const double fixedDivisor = op.scalar("divisor_override");
    for (std::size_t i = 0; i < output.size(); ++i) {
        const auto places =
            std::span(windows.places).subspan(i % windows.count * windows.taps, windows.taps);
        const auto counted = std::ranges::count_if(
            places, [&](std::int64_t place) { return place >= leastCounted; });
        const double divisor = fixedDivisor != 0 ? fixedDivisor : static_cast<double>(counted);
        for (const std::int64_t place : places) {
            if (place < 0) continue;
            double& element = input.values.at(i / windows.count * windows.plane +
                                              static_cast<std::size_t>(place));
            (backward ? element : output[i]) += backward ? output[i] / divisor : element;
        }
        if (!backward) output[i] /= divisor;
    }
    return backward ? input : output;
}

}  // namespace

KernelTable convolutionKernels() {
    return {
        {"convolution _convolution conv1d conv2d conv3d conv_transpose1d conv_transpose2d "
         "conv_transpose3d",
         convolution},
        {"convolution_backward", convolutionBackward},
        {"max_pool1d max_pool2d max_pool3d max_pool1d_with_indices max_pool2d_with_indices "
         "max_pool3d_with_indices _low_memory_max_pool_with_offsets",
         maxPool},
        {"_low_memory_max_pool_offsets_to_indices", offsetsToIndices},
        {"max_pool2d_with_indices_backward max_pool3d_with_indices_backward", maxPoolBackward},
        {"avg_pool1d avg_pool2d avg_pool3d avg_pool2d_backward avg_pool3d_backward", averagePool},
    };
}

}  // namespace fxlens::eval
