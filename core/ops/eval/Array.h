#pragma once

#include <functional>
#include <limits>
#include <span>
#include <vector>

#include "core/ops/Numbers.h"

namespace fxlens::eval {

/// Also strides, offsets and lists of dimensions.
using Shape = std::vector<std::size_t>;

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

/// Throws NotEvaluable for more elements than the evaluator will hold.
std::size_t countOf(const Shape& shape);
Shape rowMajor(const Shape& shape);
/// Where each element of a strided view lies, in row-major order.
Shape offsetsOf(const Shape& shape, const Shape& strides, std::size_t start = 0);
Shape broadcast(const Shape& a, const Shape& b);
/// From `first` up to but not including `last`.
Shape range(std::size_t first, std::size_t last);
inline double real(std::size_t count) { return static_cast<double>(count); }

/// Unrounded numbers in row-major order: what kernels compute with. Operators broadcast.
struct Array {
    Shape shape;
    std::vector<double> values;

    Array(double scalar = 0) : values{scalar} {}
    Array(Shape sizes, double fill) : shape(std::move(sizes)), values(countOf(shape), fill) {}

    std::size_t rank() const { return shape.size(); }
    std::size_t size() const { return values.size(); }
    /// 1 is the last dimension.
    std::size_t fromEnd(std::size_t place) const { return shape.at(rank() - place); }
    double& operator[](std::size_t i) { return values[i]; }
    double operator[](std::size_t i) const { return values[i]; }
};

/// 0, 1, 2 ... in that shape.
Array counting(Shape shape);
/// Each element is its own index along `dim`; the other dimensions have size 1.
Array coordinates(const Shape& shape, std::size_t dim);
Array gathered(const Array& array, Shape shape, const Shape& offsets);
Array reshaped(Array array, Shape shape);
Array expanded(const Array& array, const Shape& shape);
Array permuted(const Array& array, const Shape& order);
Array transposed(const Array& array, std::size_t a, std::size_t b);
/// Swaps the last two dimensions.
Array transposed(const Array& array);
Array narrowed(const Array& array, std::size_t dim, std::size_t start, std::size_t length);
Array concatenated(const std::vector<Array>& parts, std::size_t dim);

Array map(Array array, const std::function<double(double)>& function);
Array zip(const Array& a, const Array& b, const std::function<double(double, double)>& function);
Array operator+(const Array& a, const Array& b);
Array operator-(const Array& a, const Array& b);
Array operator*(const Array& a, const Array& b);
Array operator/(const Array& a, const Array& b);
Array where(const Array& condition, const Array& a, const Array& b);
Array exp(Array array);
Array log(Array array);
Array sqrt(Array array);

using Line = std::span<const double>;

/// The reduced dimensions stay, with size 1.
Array reduce(const Array& array, const Shape& dims, const std::function<double(Line)>& function);
Array sum(const Array& array, const Shape& dims);
Array mean(const Array& array, const Shape& dims);
/// NaN wins.
Array largest(const Array& array, const Shape& dims);
Array logSumExp(const Array& array, const Shape& dims);
Array softmax(const Array& array, std::size_t dim);
/// Sums over what `shape` was broadcast along.
Array summedTo(const Array& array, const Shape& shape);
/// Replaces each line along `dim` by one of `length` elements.
Array alongLines(const Array& array, std::size_t dim, std::size_t length,
                 const std::function<void(Line, std::span<double>)>& function);

/// Of matrices in the last two dimensions.
Array matmul(const Array& a, const Array& b);

}  // namespace fxlens::eval
