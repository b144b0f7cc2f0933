#include "core/ops/eval/Tensor.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "core/ops/meta/DTypes.h"
#include "core/ops/meta/Tensors.h"

namespace fxlens::eval {
namespace {

std::size_t bytesIn(DType dtype) { return static_cast<std::size_t>(infoOf(dtype).bytes); }

/// The same bytes, little-endian, as elements of another dtype.
std::vector<double> reinterpreted(const std::vector<double>& values, DType from, DType to) {
    const std::size_t given = bytesIn(from), wanted = bytesIn(to);
    std::vector<std::uint64_t> words((values.size() * given + wanted - 1) / wanted);
    for (std::size_t i = 0; i < values.size(); ++i) {
        const std::uint64_t bits = bitsOf(from, values[i]);
        for (std::size_t byte = 0; byte < given; ++byte) {
            const std::size_t at = i * given + byte;
            words[at / wanted] |= (bits >> (8 * byte) & 0xffU) << (8 * (at % wanted));
        }
    }
    std::vector<double> result(words.size());
    for (std::size_t i = 0; i < words.size(); ++i) result[i] = fromBits(to, words[i]);
    return result;
}

std::size_t extentOf(const TensorMeta& meta) {
    const Shape shape = numbersOf(meta.shape), strides = numbersOf(*meta.stride);
    if (countOf(shape) == 0) return 0;
    std::size_t extent = numbersOf({*meta.offset})[0] + 1;
    for (std::size_t d = 0; d < shape.size(); ++d) extent += countOf({shape[d] - 1, strides.at(d)});
    return countOf({extent, meta::isComplex(meta.dtype) ? 2U : 1U});
}

double cutTo(Precision precision, double value) {
    if (!std::isfinite(value)) return value;
    const std::uint64_t dropped = ~0ULL >> static_cast<unsigned>(12 + precision.bits);
    const bool grows = precision.upward == (value > 0);
    return std::bit_cast<double>((std::bit_cast<std::uint64_t>(value) + (grows ? dropped : 0)) &
                                 ~dropped);
}

void roundAll(std::span<double> values, DType dtype, Precision precision) {
    const bool exact = epsilonOf(dtype) > 0 && epsilonOf(dtype) <= precision.exactUpTo;
    if (exact && precision.bits == 0) return;
    for (double *value = values.data(), *end = value + values.size(); value != end; ++value)
        *value = exact ? cutTo(precision, *value) : roundTo(dtype, *value);
}

}  // namespace

Shape numbersOf(const Sizes& sizes) {
    Shape shape;
    shape.reserve(sizes.size());
    for (const Sym& size : sizes) {
        const std::int64_t number = size.constant().value_or(-1);
        if (number < 0) throw NotEvaluable("the size " + size.text() + " has no value");
        shape.push_back(static_cast<std::size_t>(number));
    }
    return shape;
}

Sizes sizesFrom(const Shape& shape) {
    Sizes sizes;
    sizes.reserve(shape.size());
    for (const std::size_t size : shape) sizes.emplace_back(static_cast<std::int64_t>(size));
    return sizes;
}

Tensor::Tensor(TensorMeta meta) : meta_(std::move(meta)) {
    if (!meta_.stride) meta_.stride = contiguousStrides(meta_.shape);
    if (!meta_.offset) meta_.offset = 0;
    storage_ =
        std::make_shared<Storage>(meta::realOf(meta_.dtype), std::vector<double>(extentOf(meta_)));
}

Tensor::Tensor(DType dtype, const Array& values)
    : Tensor({.dtype = dtype, .shape = sizesFrom(values.shape), .device = "cpu"}) {
    write(values);
}

Tensor Tensor::opaque(TensorMeta meta) {
    Tensor tensor(std::move(meta));
    tensor.storage_->opaque = !tensor.storage_->values.empty();
    return tensor;
}

Tensor Tensor::viewedAs(TensorMeta meta) const {
    if (!meta.stride || !meta.offset) throw NotEvaluable("the layout of a view is not known");
    if (extentOf(meta) * bytesIn(meta::realOf(meta.dtype)) >
        storage_->values.size() * bytesIn(storage_->dtype))
        throw NotEvaluable("a view reaches outside its storage");
    Tensor view = *this;
    view.meta_ = std::move(meta);
    return view;
}

Tensor Tensor::wholeStorage() const {
    return viewedAs({storage_->dtype, sizesFrom({storage_->values.size()}), Sizes{1}, 0});
}

Tensor Tensor::detached(Precision precision) const {
    Tensor copy = *this;
    copy.storage_ = std::make_shared<Storage>(*storage_);
    if (epsilonOf(storage_->dtype) > 0) roundAll(copy.storage_->values, storage_->dtype, precision);
    return copy;
}

Shape Tensor::shapeOfParts() const {
    Shape parts = shape();
    if (meta::isComplex(dtype())) parts.push_back(2);
    return parts;
}

bool Tensor::isRowMajor() const {
    return !meta::isComplex(dtype()) && meta_.offset == Sym(0) &&
           numbersOf(*meta_.stride) == rowMajor(shape());
}

Shape Tensor::offsets() const {
    Shape strides = numbersOf(*meta_.stride);
    std::size_t start = numbersOf({*meta_.offset})[0];
    if (meta::isComplex(dtype())) {
        for (std::size_t& stride : strides) stride *= 2;
        strides.push_back(1);
        start *= 2;
    }
    return offsetsOf(shapeOfParts(), strides, start);
}

Array Tensor::read() const {
    if (storage_->opaque) throw NotEvaluable("it reads a kernel's private state");
    const DType part = meta::realOf(dtype());
    const std::vector<double> converted =
        part == storage_->dtype ? std::vector<double>()
                                : reinterpreted(storage_->values, storage_->dtype, part);
    const std::vector<double>& source = converted.empty() ? storage_->values : converted;
    Array array(shapeOfParts(), 0);
    if (array.size() == source.size() && isRowMajor()) {
        array.values = source;
        return array;
    }
    const Shape places = offsets();
    for (std::size_t i = 0; i < places.size(); ++i) array[i] = source[places[i]];
    return array;
}

void Tensor::write(const Array& values, Precision precision) const {
    const std::size_t count = countOf(shapeOfParts());
    if (count == 0) return;
    if (values.size() != count) return write(expanded(values, shapeOfParts()), precision);
    const DType part = meta::realOf(dtype());
    std::vector<double>& target = storage_->values;
    if (part != storage_->dtype) {
        target = reinterpreted(target, storage_->dtype, part);
        storage_->dtype = part;
    }
    storage_->literal = false;
    std::vector<double> rounded = values.values;
    roundAll(rounded, part, precision);
    if (count == target.size() && isRowMajor()) {
        target = std::move(rounded);
        return;
    }
    const Shape places = offsets();
    for (std::size_t i = 0; i < count; ++i) target[places[i]] = rounded[i];
}

}  // namespace fxlens::eval
