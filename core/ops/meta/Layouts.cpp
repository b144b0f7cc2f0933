#include <algorithm>
#include <numeric>
#include <ranges>
#include <utility>

#include "core/ops/meta/Layouts.h"

namespace fxlens::meta {
namespace {

Dims orderOf(Format format, std::size_t count) {
    Dims order(count);
    std::iota(order.begin(), order.end(), 0);
    if (format == Format::ChannelsLast) {
        require(count == 4 || count == 5, "channels-last needs 4 or 5 dimensions, not {}", count);
        std::rotate(order.begin() + 1, order.begin() + 2, order.end());
    }
    return order;
}

bool isEmpty(const Tensor& tensor) {
    return std::ranges::any_of(tensor.shape, [](const Sym& size) { return is(size, 0); });
}

/// `dimensionAt(i)` is the ith dimension from the outside.
template <class Order>
bool isPacked(const Tensor& tensor, const Order& dimensionAt) {
    const Sizes& stride = strides(tensor);
    Sym expected = 1;
    for (std::size_t i = rank(tensor); i-- > 0;) {
        const std::size_t d = dimensionAt(i);
        if (is(tensor.shape[d], 1)) continue;
        if (!alike(stride[d], expected)) return false;
        expected = expected * tensor.shape[d];
    }
    return true;
}

/// The stride of a tensor that is broadcast to `shape`.
std::int64_t strideHint(const Tensor& tensor, const Sizes& shape, std::size_t d) {
    const std::size_t missing = shape.size() - rank(tensor);
    if (d < missing || (is(tensor.shape[d - missing], 1) && !is(shape[d], 1))) return 0;
    return hint(strides(tensor)[d - missing]);
}

/// Positive if `a` lies outside `b` in memory, negative if inside, 0 if no tensor tells.
int compareDimensions(std::span<const Tensor* const> tensors, const Sizes& shape, std::size_t a,
                      std::size_t b) {
    for (const Tensor* tensor : tensors) {
        const std::int64_t strideA = strideHint(*tensor, shape, a);
        const std::int64_t strideB = strideHint(*tensor, shape, b);
        if (strideA == 0 || strideB == 0) continue;
        if (strideA != strideB) return strideA > strideB ? 1 : -1;
        if (hint(shape[a]) > hint(shape[b])) return 1;
    }
    return 0;
}

}  // namespace

void requireRank(const Tensor& tensor, std::size_t least, std::size_t most) {
    require(rank(tensor) >= least, "{} needs at least {} dimensions", tensor.shape, least);
    require(rank(tensor) <= most, "{} may have at most {} dimensions", tensor.shape, most);
}

const Sym& sizeAt(const Tensor& tensor, std::int64_t dimension) {
    static const Sym one = 1;
    const std::size_t d = wrap(dimension, rank(tensor));
    return tensor.shape.empty() ? one : tensor.shape[d];
}

const Sizes& strides(const Tensor& tensor) {
    if (!tensor.stride) throw Underivable();
    return *tensor.stride;
}

Tensor fresh(const Tensor& like, Sizes shape) { return fresh(like, std::move(shape), like.dtype); }

Tensor fresh(const Tensor& like, Sizes shape, DType dtype) {
    for (const Sym& size : shape)
        require(size.constant().value_or(0) >= 0, "the shape {} has a negative size", shape);
    return {dtype, std::move(shape), std::nullopt, 0, like.device, kNewStorage};
}

Tensor withStrides(Tensor tensor, Sizes stride) {
    require(stride.size() == rank(tensor), "the strides {} do not fit the shape {}", stride,
            tensor.shape);
    tensor.stride = std::move(stride);
    return tensor;
}

Tensor withUnknownStrides(Tensor tensor) {
    tensor.stride.emplace();
    return tensor;
}

Tensor withDType(Tensor tensor, DType dtype) {
    tensor.dtype = dtype;
    return tensor;
}

Tensor inFormat(Tensor tensor, Format format) {
    tensor.stride = format == Format::ChannelsLast
                        ? stridesInOrder(tensor.shape, orderOf(format, rank(tensor)))
                        : contiguousStrides(tensor.shape);
    return tensor;
}

Tensor freshLike(const Tensor& like, Format format) {
    Tensor result = fresh(like, like.shape);
    if (format == Format::Contiguous) return result;
    if (format == Format::ChannelsLast) return inFormat(std::move(result), format);
    result.stride =
        isDense(like) ? strides(like) : stridesInOrder(like.shape, dimensionOrder(like));
    return result;
}

Tensor freshInFormatOf(const Tensor& like, Sizes shape) {
    const Format format = shape.size() == rank(like) ? suggestedFormat(like) : Format::Contiguous;
    return inFormat(fresh(like, std::move(shape)), format);
}

Dims dimensionOrder(std::span<const Tensor* const> tensors, const Sizes& shape) {
    const auto allIn = [&](Format format) {
        return std::ranges::all_of(tensors, [&](const Tensor* tensor) {
            return tensor->shape == shape && isContiguous(*tensor, format);
        });
    };
    if (shape.size() == 4) {
        const bool last = allIn(Format::ChannelsLast);
        if (last != allIn(Format::Contiguous))
            return orderOf(last ? Format::ChannelsLast : Format::Contiguous, 4);
    } else if (allIn(Format::Contiguous)) {
        return orderOf(Format::Contiguous, shape.size());
    }
    // The comparison is no strict order, so the result depends on this being an insertion sort.
    Dims order(shape.size());
    std::iota(order.rbegin(), order.rend(), 0);
    for (std::size_t i = 1; i < order.size(); ++i) {
        for (std::size_t moving = i, other = i; other-- > 0;) {
            const int comparison = compareDimensions(tensors, shape, order[other], order[moving]);
            if (comparison < 0) break;
            if (comparison > 0) std::swap(order[other], order[std::exchange(moving, other)]);
        }
    }
    std::ranges::reverse(order);
    return order;
}

Dims dimensionOrder(const Tensor& tensor) {
    return dimensionOrder(std::array{&tensor}, tensor.shape);
}

Sizes stridesInOrder(const Sizes& shape, const Dims& order) {
    Sizes stride(shape.size());
    Sym step = 1;
    for (const std::size_t d : order | std::views::reverse) {
        stride[d] = step;
        if (!is(shape[d], 0)) step = step * shape[d];
    }
    return stride;
}

bool isContiguous(const Tensor& tensor, Format format) {
    if (format != Format::ChannelsLast) return isPacked(tensor, std::identity()) || isEmpty(tensor);
    const std::size_t count = rank(tensor);
    if (count != 4 && count != 5) return false;
    return isPacked(tensor, [&](std::size_t i) { return i == 0 ? 0 : i + 1 == count ? 1 : i + 1; });
}

bool isDense(const Tensor& tensor) {
    if (isContiguous(tensor)) return true;
    Dims order = orderOf(Format::Contiguous, rank(tensor));
    std::ranges::sort(order, std::greater(),
                      [&](std::size_t d) { return hint(strides(tensor)[d]); });
    return isPacked(tensor, [&](std::size_t i) { return order[i]; });
}

Format suggestedFormat(const Tensor& tensor) {
    if (rank(tensor) != 4 && rank(tensor) != 5) return Format::Contiguous;
    const Sizes& stride = strides(tensor);
    if (is(stride[1], 0) || isEmpty(tensor)) return Format::Contiguous;
    const Dims order = orderOf(Format::ChannelsLast, rank(tensor));
    Sym least = 0;
    for (const std::size_t d : order | std::views::reverse) {
        // With one channel and one pixel, both formats fit.
        if (hint(stride[d]) < hint(least) || (d == 0 && least == stride[1]))
            return Format::Contiguous;
        least = stride[d] * tensor.shape[d];
    }
    return Format::ChannelsLast;
}

/// Each run of dimensions that is contiguous in memory must become whole dimensions of `shape`.
std::optional<Sizes> viewStrides(const Tensor& tensor, const Sizes& shape) {
    if (tensor.shape == shape) return strides(tensor);
    if (isContiguous(tensor)) return contiguousStrides(shape);
    const Sizes& old = strides(tensor);
    Sizes stride(shape.size());
    std::size_t left = shape.size();
    Sym base = old.back(), run = 1;
    for (std::size_t d = rank(tensor); d-- > 0;) {
        run = run * tensor.shape[d];
        if (d > 0 && (is(tensor.shape[d - 1], 1) || alike(old[d - 1], run * base))) continue;
        Sym covered = 1;
        while (left > 0 && (is(shape[left - 1], 1) || !alike(covered, run))) {
            stride[--left] = covered * base;
            covered = covered * shape[left];
        }
        if (!alike(covered, run)) return std::nullopt;
        if (d > 0) base = old[d - 1];
        run = 1;
    }
    return left == 0 ? std::optional(std::move(stride)) : std::nullopt;
}

}  // namespace fxlens::meta
