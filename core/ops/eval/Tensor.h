#pragma once

#include <compare>

#include "core/ir/Value.h"
#include "core/ops/eval/Array.h"

namespace fxlens::eval {

/// Throws NotEvaluable for a size that is symbolic or negative.
Shape numbersOf(const Sizes& sizes);
Sizes sizesFrom(const Shape& shape);

/// How values are stored. By default they are rounded to their dtype.
struct Precision {
    /// Floats whose epsilon is at most this are not rounded to their dtype.
    double exactUpTo = 0;
    /// If not 0, those keep this many bits after the point, and all err in one direction.
    int bits = 0;
    bool upward = false;

    auto operator<=>(const Precision&) const = default;
};

/// Exact but for float8 and narrower, to which a model rounds on purpose.
constexpr Precision kExact{0x1p-7};

/// A strided view of shared storage. A copy is an alias.
class Tensor {
public:
    /// Zeros in a new storage. Without strides it is contiguous.
    explicit Tensor(TensorMeta meta);
    /// Contiguous, with the values rounded.
    Tensor(DType dtype, const Array& values);
    /// A result that only its own kernel understands, such as the state of a GPU's generator.
    static Tensor opaque(TensorMeta meta);

    const TensorMeta& meta() const { return meta_; }
    DType dtype() const { return meta_.dtype; }
    bool isOpaque() const { return storage_->opaque; }
    Shape shape() const { return numbersOf(meta_.shape); }
    bool sharesStorageWith(const Tensor& other) const { return storage_ == other.storage_; }

    /// Equal for tensors that share storage.
    const void* storageId() const { return storage_.get(); }
    /// Whether it was computed from the graph's own numbers alone. A write ends that.
    bool isLiteral() const { return storage_->literal; }
    void markLiteral() const { storage_->literal = true; }

    /// Another view of the storage, which may read its bytes as another dtype.
    Tensor viewedAs(TensorMeta meta) const;
    /// All of the storage, as one dimension.
    Tensor wholeStorage() const;
    /// The same view of a copy of the storage.
    Tensor detached(Precision precision) const;

    /// A complex tensor has one more dimension, for its real and imaginary parts.
    Array read() const;
    /// Broadcasts.
    void write(const Array& values, Precision precision = {}) const;

private:
    struct Storage {
        DType dtype;  ///< Never complex.
        std::vector<double> values;
        bool opaque = false, literal = false;
    };

    Shape shapeOfParts() const;
    bool isRowMajor() const;
    Shape offsets() const;

    TensorMeta meta_;
    std::shared_ptr<Storage> storage_;
};

}  // namespace fxlens::eval
