#include <algorithm>
#include <cmath>

#include "core/base/Strings.h"
#include "core/ops/meta/rules/Rules.h"

namespace fxlens::meta {
namespace {

/// The 2 of "max_pool2d".
std::size_t spatialRank(In op) {
    const auto digit = op.name().find_first_of("123");
    if (digit == std::string_view::npos) return op.sizes("kernel_size").size();
    return static_cast<std::size_t>(op.name()[digit] - '0');
}

Sizes perDimension(In op, const char* name, std::size_t count, const Sizes& defaultValue) {
    return op.sizes(name).empty() ? defaultValue : op.sizes(name, count);
}

bool isTransposed(In op) {
    return op.flag("transposed") || op.name().starts_with("conv_transpose");
}

/// How many places a window takes along each of the last dimensions of `shape`.
Sizes windowCounts(In op, const Sizes& shape, const Sizes& kernel, const Sizes& defaultStride) {
    const std::size_t count = kernel.size();
    Sizes sizes = slice(shape, shape.size() - count, shape.size());
    if (op.text("padding") == "same") return sizes;
    const Sizes stride = perDimension(op, "stride", count, defaultStride);
    const Sizes none(count, 0);
    const Sizes padding =
        op.text("padding") == "valid" ? none : perDimension(op, "padding", count, none);
    const Sizes dilation = perDimension(op, "dilation", count, Sizes(count, 1));
    const Sizes extra = perDimension(op, "output_padding", count, none);
    for (std::size_t i = 0; i < count; ++i) {
        const Sym reach = dilation[i] * (kernel[i] - 1) + 1;
        const Sym size = sizes[i];
        if (isTransposed(op)) {
            sizes[i] = (size - 1) * stride[i] - padding[i] * 2 + reach + extra[i];
        } else if (op.flag("ceil_mode")) {
            // The last window must start inside the input or its left padding.
            sizes[i] = minOf(ceilDiv(size + padding[i] * 2 - reach, stride[i]) + 1,
                             ceilDiv(size + padding[i], stride[i]));
        } else {
            sizes[i] = floorDiv(size + padding[i] * 2 - reach, stride[i]) + 1;
        }
        require(sizes[i].constant().value_or(1) > 0, "a kernel of {} does not fit into {}", kernel,
                shape);
    }
    return sizes;
}

/// One dimension runs as two, with a height of 1.
Tensor inFormatOfPlanes(const Tensor& like, const Tensor& tensor) {
    if (rank(like) != 3 || suggestedFormat(unsqueezed(like, 2)) != Format::ChannelsLast)
        return inFormat(tensor, Format::Contiguous);
    return withStrides(tensor, stridesInOrder(tensor.shape, {0, 2, 1}));
}

/// An output or gradient of a convolution, in the format that its backend picks.
Tensor convolved(In op, const Tensor& input, const Tensor& weight, const Tensor& result) {
    if (rank(weight) == 3 && rank(result) == 3) return inFormatOfPlanes(weight, result);
    const bool last = suggestedFormat(input) == Format::ChannelsLast ||
                      suggestedFormat(weight) == Format::ChannelsLast;
    if (!last) return inFormat(result, Format::Contiguous);
    return rank(weight) == 5 && isTransposed(op) ? withUnknownStrides(result)
                                                 : inFormat(result, Format::ChannelsLast);
}

/// Pooling in three dimensions, and most gradients, are contiguous whatever the input.
Tensor inPoolingFormat(In op, const Tensor& like, const Sizes& shape) {
    if (op.name() == "avg_pool1d") return inFormatOfPlanes(like, fresh(like, shape));
    const std::size_t count = spatialRank(op);
    const bool follows =
        count == 2 || op.name().starts_with("max_pool") || op.name().starts_with("_low");
    return follows && rank(like) == count + 2 ? freshInFormatOf(like, shape) : fresh(like, shape);
}

Sym convolutionFlops(const Sizes& input, const Sizes& weight, const Sizes& output,
                     bool transposed) {
    return product(without(transposed ? input : output, 1)) * product(weight) * 2;
}

Result convolution(In op) {
    const Tensor& weight = op.tensor("weight");
    requireRank(weight, 3, 5);
    requireRank(op.self(), rank(weight) - 1, rank(weight));
    const bool batched = rank(op.self()) == rank(weight);
    const Tensor input = batched ? op.self() : unsqueezed(op.self(), 0);
    if (input.dtype != weight.dtype && op.name() != "convolution") throw Underivable();  // autocast
    requireSameDevice(input, weight);
    const bool transposed = isTransposed(op);
    const Sym grouped = weight.shape[1] * op.size("groups");
    require(mayEqual(input.shape[1], transposed ? weight.shape[0] : grouped),
            "the weight {} does not fit the {} channels of the input", weight.shape,
            input.shape[1]);
    const Sizes kernel = slice(weight.shape, 2, rank(weight));
    const Sizes shape = Sizes{input.shape[0], transposed ? grouped : weight.shape[0]} +
                        windowCounts(op, input.shape, kernel, Sizes(kernel.size(), 1));
    op.countFlops(convolutionFlops(input.shape, weight.shape, shape, transposed));
    Tensor output = convolved(op, input, weight, fresh(input, shape));
    if (batched) return output;
    return strides(output).empty() ? withUnknownStrides(fresh(output, without(shape, 0)))
                                   : selected(output, 0, 0);
}

Result convolutionBackward(In op) {
    const Tensor &input = op.tensor("input"), &weight = op.tensor("weight");

    const auto mask = op.sizes("output_mask", 3);
    op.countFlops(
        convolutionFlops(input.shape, weight.shape, op.self().shape, op.flag("transposed")) *
        (mask.at(0) + mask.at(1)));
    return masked(op, {convolved(op, input, weight, fresh(input, input.shape)),
                       convolved(op, input, weight, fresh(weight, weight.shape)),
                       fresh(weight, {sizeAt(op.self(), 1)})});
}

Result pooled(In op, const Sizes& spatial) {
    const Tensor& self = op.self();
    requireRank(self, spatial.size() + 1, spatial.size() + 2);
    const Sizes shape = leading(self.shape, spatial.size()) + spatial;
    Tensor values = inPoolingFormat(op, self, shape);
    if (op.name().ends_with("offsets")) return Results{values, withDType(values, DType::Int8)};
    const bool adaptiveMax = op.name().starts_with("adaptive_max") && !op.has("return_indices");
    if (op.name().ends_with("indices") || op.flag("return_indices") || adaptiveMax)
        return Results{values, withDType(values, DType::Int64)};
    return values;
}

Result pool(In op) {
    const Sizes kernel = op.sizes("kernel_size", spatialRank(op));
    return pooled(op, windowCounts(op, op.self().shape, kernel, kernel));
}

Result adaptivePool(In op) {
    const std::size_t count = spatialRank(op);
    const auto& items = op["output_size"].items();
    if (items.size() != count) return pooled(op, op.sizes("output_size", count));
    Sizes spatial = slice(op.self().shape, rank(op.self()) - count, rank(op.self()));
    for (std::size_t i = 0; i < count; ++i)
        if (!items[i].isNone()) spatial[i] = op.size(items[i]);
    return pooled(op, spatial);
}

Sym scaled(const Sym& size, const Argument& factor) {
    const auto scale = factor.asNumber();
    if (!scale || !(*scale > 0 && *scale < 1e9)) throw Underivable();
    if (*scale == std::floor(*scale)) return size * static_cast<std::int64_t>(*scale);
    if (const auto constant = size.constant(); constant && *constant < (std::int64_t{1} << 32))
        return static_cast<std::int64_t>(std::floor(static_cast<double>(*constant) * *scale));
    if (1 / *scale != std::floor(1 / *scale) || *scale < 1e-9) throw Underivable();
    return floorDiv(size, static_cast<std::int64_t>(1 / *scale));
}

Result upsample(In op) {
    const Tensor& self = op.self();
    requireRank(self, 3, 5);
    const std::size_t count = rank(self) - 2;
    Sizes shape = self.shape;
    if (const char* size = op.has("size") ? "size" : "output_size"; op.has(size)) {
        shape = slice(shape, 0, 2) + op.sizes(size, count);
    } else {
        const Argument& factors = op[op.has("scale_factor") ? "scale_factor" : "scale_factors"];
        for (std::size_t i = 0; i < count; ++i)
            shape[i + 2] = scaled(shape[i + 2],
                                  factors.items().size() == count ? factors.items()[i] : factors);
    }
    if (count == 1 && (contains(op.name(), "nearest") || op.text("mode").starts_with("nearest"))) {
        const Tensor positions = fresh(self, {shape[2]}, DType::Int64);
        return indexed(op, self, {nullptr, nullptr, &positions});
    }
    // PyTorch's CUDA kernels are faster on contiguous tensors when there are few channels.
    const bool few = self.device.text().starts_with("cuda") &&
                     hint(self.shape[1]) <
                         (contains(op.name(), "nearest") || op.text("mode") == "nearest" ? 4 : 16);
    return few ? fresh(self, shape) : freshInFormatOf(self, shape);
}

Result toColumns(In op) {
    const Sizes& shape = op.self().shape;
    requireRank(op.self(), 3, 4);
    const Sizes kernel = op.sizes("kernel_size", 2);
    return fresh(op.self(),
                 leading(shape, 3) + Sizes{sizeAt(op.self(), -3) * product(kernel),
                                           product(windowCounts(op, shape, kernel, {1, 1}))});
}

Result fromColumns(In op) {
    const Sym channels = floorDiv(sizeAt(op.self(), -2), product(op.sizes("kernel_size", 2)));
    return fresh(op.self(),
                 leading(op.self().shape, 2) + Sizes{channels} + op.sizes("output_size", 2));
}

Result gridSample(In op) {
    const Sizes& grid = op.tensor("grid").shape;
    return fresh(op.self(), slice(op.self().shape, 0, 2) + slice(grid, 1, grid.size() - 1));
}

}  // namespace

RuleTable convolutionRules() {
    return {
        {"convolution _convolution conv1d conv2d conv3d conv_transpose1d conv_transpose2d "
         "conv_transpose3d",
         convolution},
        {"convolution_backward", convolutionBackward},
        {"max_pool1d max_pool2d max_pool3d max_pool1d_with_indices max_pool2d_with_indices "
         "max_pool3d_with_indices avg_pool1d avg_pool2d avg_pool3d "
         "prims._low_memory_max_pool_with_offsets",
         pool},
        {"prims._low_memory_max_pool_offsets_to_indices",
         [](In op) -> Result { return withDType(pointwise(op.self()), DType::Int64); }},
        {"adaptive_avg_pool1d adaptive_avg_pool2d adaptive_avg_pool3d _adaptive_avg_pool2d "
         "_adaptive_avg_pool3d adaptive_max_pool1d adaptive_max_pool2d adaptive_max_pool3d",
         adaptivePool},
        {"max_pool2d_with_indices_backward max_pool3d_with_indices_backward avg_pool2d_backward "
         "avg_pool3d_backward _adaptive_avg_pool2d_backward _adaptive_avg_pool3d_backward "
         "adaptive_max_pool2d_backward adaptive_max_pool3d_backward reflection_pad1d_backward "
         "reflection_pad2d_backward reflection_pad3d_backward replication_pad1d_backward "
         "replication_pad3d_backward",
         [](In op) -> Result {
             return inPoolingFormat(op, op.tensor("self"), op.tensor("self").shape);
         }},
        {"max_unpool2d max_unpool3d",
         [](In op) -> Result {
             const Tensor& self = op.self();
             const Sizes sizes = op.sizes("output_size");
             if (sizes.size() != spatialRank(op)) throw Underivable();
             return inPoolingFormat(op, self, leading(self.shape, sizes.size()) + sizes);
         }},
        {"upsample_nearest1d upsample_nearest2d upsample_nearest3d _upsample_nearest_exact1d "
         "_upsample_nearest_exact2d _upsample_nearest_exact3d upsample_linear1d "
         "upsample_bilinear2d upsample_bicubic2d upsample_trilinear3d _upsample_bilinear2d_aa "
         "_upsample_bicubic2d_aa",
         upsample},
        {"_upsample_nearest_exact2d_backward _upsample_bilinear2d_aa_backward "
         "upsample_nearest1d_backward upsample_nearest2d_backward upsample_linear1d_backward "
         "upsample_bilinear2d_backward upsample_trilinear3d_backward",
         [](In op) -> Result { return freshInFormatOf(op.self(), op.sizes("input_size")); }},
        {"im2col", toColumns},
        {"col2im", fromColumns},
        {"grid_sampler grid_sampler_2d grid_sampler_3d", gridSample},
        {"affine_grid_generator",
         [](In op) -> Result {
             const Sizes size = op.sizes("size");
             return fresh(op.self(),
                          without(size, 1) + Sizes{static_cast<std::int64_t>(size.size()) - 2});
         }},
        {"upsample_bicubic2d_backward upsample_nearest3d_backward",
         [](In op) -> Result { return fresh(op.self(), op.sizes("input_size")); }},
        {"replication_pad2d_backward",
         [](In op) -> Result { return fresh(op.tensor("self"), op.tensor("self").shape); }},
        {"grid_sampler_2d_backward",
         [](In op) -> Result {
             return masked(op, {fresh(op.tensor("input"), op.tensor("input").shape),
                                fresh(op.tensor("grid"), op.tensor("grid").shape)});
         }},
    };
}

}  // namespace fxlens::meta
