#include "core/ops/eval/Array.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace fxlens::eval {
namespace {

constexpr std::size_t kMaxElements = 1U << 25U;

void requireFit(bool holds) {
    if (!holds) throw NotEvaluable("the shapes of its operands do not fit");
}

/// The order that puts `dims` last.
Shape withLast(std::size_t rank, const Shape& dims) {
    Shape order = range(0, rank);
    std::ranges::stable_partition(order,
                                  [&](std::size_t d) { return std::ranges::count(dims, d) == 0; });
    return order;
}

}  // namespace

std::size_t countOf(const Shape& shape) {
    double count = 1;
    for (const std::size_t size : shape) count *= real(size);
    if (count > kMaxElements) throw NotEvaluable("a tensor is too large");
    return static_cast<std::size_t>(count);
}

Shape rowMajor(const Shape& shape) {
    Shape strides(shape.size(), 1);
    for (std::size_t d = shape.size(); d-- > 1;) strides[d - 1] = strides[d] * shape[d];
    return strides;
}

Shape offsetsOf(const Shape& shape, const Shape& strides, std::size_t start) {
    Shape offsets(countOf(shape), start);
    std::size_t done = 1;
    for (std::size_t d = offsets.empty() ? 0 : shape.size(); d-- > 0;) {
        for (std::size_t i = done; i < done * shape[d]; ++i)
            offsets[i] = offsets[i - done] + strides[d];
        done *= shape[d];
    }
    return offsets;
}

Shape broadcast(const Shape& a, const Shape& b) {
    if (a.size() < b.size()) return broadcast(b, a);
    Shape shape = a;
    for (std::size_t d = 0; d < b.size(); ++d) {
        std::size_t& size = shape[a.size() - b.size() + d];
        requireFit(size == b[d] || size == 1 || b[d] == 1);
        if (size == 1) size = b[d];
    }
    return shape;
}

Shape range(std::size_t first, std::size_t last) {
    Shape numbers(last > first ? last - first : 0);
    std::iota(numbers.begin(), numbers.end(), first);
    return numbers;
}

Array counting(Shape shape) {
    Array array(std::move(shape), 0);
    std::iota(array.values.begin(), array.values.end(), 0.0);
    return array;
}

Array coordinates(const Shape& shape, std::size_t dim) {
    Shape line(shape.size(), 1);
    line.at(dim) = shape[dim];
    return counting(std::move(line));
}

Array gathered(const Array& array, Shape shape, const Shape& offsets) {
    Array result(std::move(shape), 0);
    requireFit(result.size() == offsets.size());
    for (std::size_t i = 0; i < offsets.size(); ++i) result[i] = array.values.at(offsets[i]);
    return result;
}

Array reshaped(Array array, Shape shape) {
    requireFit(countOf(shape) == array.size());
    array.shape = std::move(shape);
    return array;
}

Array expanded(const Array& array, const Shape& shape) {
    if (array.shape == shape) return array;
    if (array.size() == 1) return {shape, array[0]};
    requireFit(broadcast(shape, array.shape) == shape);
    Shape strides = rowMajor(array.shape);
    for (std::size_t d = 0; d < array.rank(); ++d)
        if (array.shape[d] == 1) strides[d] = 0;
    strides.insert(strides.begin(), shape.size() - array.rank(), 0);
    return gathered(array, shape, offsetsOf(shape, strides));
}

Array permuted(const Array& array, const Shape& order) {
    if (std::ranges::is_sorted(order)) return array;
    const Shape old = rowMajor(array.shape);
    Shape shape, strides;
    for (const std::size_t d : order) {
        shape.push_back(array.shape.at(d));
        strides.push_back(old[d]);
    }
    return gathered(array, shape, offsetsOf(shape, strides));
}

Array transposed(const Array& array, std::size_t a, std::size_t b) {
    Shape order = range(0, array.rank());
    std::swap(order.at(a), order.at(b));
    return permuted(array, order);
}

Array transposed(const Array& array) {
    return transposed(array, array.rank() - 2, array.rank() - 1);
}

Array narrowed(const Array& array, std::size_t dim, std::size_t start, std::size_t length) {
    Shape shape = array.shape;
    requireFit(start + length <= shape.at(dim));
    shape[dim] = length;
    const Shape strides = rowMajor(array.shape);
    return gathered(array, shape, offsetsOf(shape, strides, start * strides[dim]));
}

Array concatenated(const std::vector<Array>& parts, std::size_t dim) {
    Shape shape = parts.at(0).shape;
    shape.at(dim) = 0;
    for (const Array& part : parts) shape[dim] += part.shape.at(dim);
    Array result(shape, 0);
    const Shape strides = rowMajor(shape);
    std::size_t start = 0;
    for (const Array& part : parts) {
        const Shape offsets = offsetsOf(part.shape, strides, start * strides[dim]);
        for (std::size_t i = 0; i < part.size(); ++i) result.values.at(offsets[i]) = part[i];
        start += part.shape[dim];
    }
    return result;
}

Array map(Array array, const std::function<double(double)>& function) {
    for (double& value : array.values) value = function(value);
    return array;
}

Array zip(const Array& a, const Array& b, const std::function<double(double, double)>& function) {
    Array result = expanded(a, broadcast(a.shape, b.shape));
    const Array other = expanded(b, result.shape);
    for (std::size_t i = 0; i < result.size(); ++i) result[i] = function(result[i], other[i]);
    return result;
}

Array operator+(const Array& a, const Array& b) { return zip(a, b, std::plus()); }
Array operator-(const Array& a, const Array& b) { return zip(a, b, std::minus()); }
Array operator*(const Array& a, const Array& b) { return zip(a, b, std::multiplies()); }
Array operator/(const Array& a, const Array& b) { return zip(a, b, std::divides()); }

Array where(const Array& condition, const Array& a, const Array& b) {
    Array result = expanded(a, broadcast(condition.shape, broadcast(a.shape, b.shape)));
    const Array chosen = expanded(condition, result.shape), other = expanded(b, result.shape);
    for (std::size_t i = 0; i < result.size(); ++i)
        if (chosen[i] == 0) result[i] = other[i];
    return result;
}

Array exp(Array array) {
    return map(std::move(array), [](double x) { return std::exp(x); });
}

Array log(Array array) {
    return map(std::move(array), [](double x) { return std::log(x); });
}

Array sqrt(Array array) {
    return map(std::move(array), [](double x) { return std::sqrt(x); });
}

Array reduce(const Array& array, const Shape& dims, const std::function<double(Line)>& function) {
    const Array lines = permuted(array, withLast(array.rank(), dims));
    Shape shape = array.shape;
    std::size_t length = 1;
    for (const std::size_t d : dims)
        if (d < shape.size()) length *= std::exchange(shape[d], 1);
    Array result(shape, 0);
    for (std::size_t i = 0; i < result.size(); ++i)
        result[i] = function(Line(lines.values).subspan(i * length, length));
    return result;
}

Array sum(const Array& array, const Shape& dims) {
    return reduce(array, dims,
                  [](Line line) { return std::accumulate(line.begin(), line.end(), 0.0); });
}

Array mean(const Array& array, const Shape& dims) {
    const Array total = sum(array, dims);
    return total / (real(array.size()) / real(total.size()));
}

Array largest(const Array& array, const Shape& dims) {
    return reduce(array, dims, [](Line line) {
        double best = -kInfinity;
        for (const double value : line)
            if (value > best || std::isnan(value)) best = value;
        return best;
    });
}

Array logSumExp(const Array& array, const Shape& dims) {
    const Array shift = map(largest(array, dims), [](double x) { return std::isinf(x) ? 0 : x; });
    return log(sum(exp(array - shift), dims)) + shift;
}

Array softmax(const Array& array, std::size_t dim) {
    const Array powers = exp(array - largest(array, {dim}));
    return powers / sum(powers, {dim});
}

Array summedTo(const Array& array, const Shape& shape) {
    requireFit(shape.size() <= array.rank());
    const std::size_t added = array.rank() - shape.size();
    Shape dims = range(0, added);
    for (std::size_t d = 0; d < shape.size(); ++d)
        if (shape[d] == 1) dims.push_back(added + d);
    return reshaped(sum(array, dims), shape);
}

Array alongLines(const Array& array, std::size_t dim, std::size_t length,
                 const std::function<void(Line, std::span<double>)>& function) {
    if (array.rank() == 0) return reshaped(alongLines(reshaped(array, {1}), 0, 1, function), {});
    const Array lines = transposed(array, dim, array.rank() - 1);
    Shape shape = lines.shape;
    const std::size_t given = std::exchange(shape.back(), length);
    Array result(shape, 0);
    for (std::size_t i = 0; i * length < result.size(); ++i)
        function(Line(lines.values).subspan(i * given, given),
                 std::span(result.values).subspan(i * length, length));
    return transposed(result, dim, array.rank() - 1);
}

Array matmul(const Array& a, const Array& b) {
    requireFit(a.rank() >= 2 && b.rank() >= 2 && a.fromEnd(1) == b.fromEnd(2));
    const std::size_t rows = a.fromEnd(2), depth = a.fromEnd(1), columns = b.fromEnd(1);
    const Shape batch =
        broadcast({a.shape.begin(), a.shape.end() - 2}, {b.shape.begin(), b.shape.end() - 2});
    const auto batched = [&](std::size_t height, std::size_t width) {
        Shape shape = batch;
        shape.insert(shape.end(), {height, width});
        return shape;
    };
    const Array left = expanded(a, batched(rows, depth));
    const Array right = expanded(b, batched(depth, columns));
    Array result(batched(rows, columns), 0);
    for (std::size_t row = 0; row * columns < result.size(); ++row) {
        double* target = result.values.data() + row * columns;
        for (std::size_t k = 0; k < depth; ++k) {
            const double factor = left[row * depth + k];
            const double* source = right.values.data() + (row / rows * depth + k) * columns;
            for (std::size_t j = 0; j < columns; ++j) target[j] += factor * source[j];
        }
    }
    return result;
}

}  // namespace fxlens::eval
