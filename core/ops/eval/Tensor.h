#pragma once

#include "core/ir/Value.h"
#include "core/ops/eval/Array.h"

namespace fxlens::eval {

/// Throws NotEvaluable for a size that is symbolic or negative.
Shape numbersOf(const Sizes& sizes);
Sizes sizesFrom(const Shape& shape);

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

    /// Another view of the storage, which may read its bytes as another dtype.
    Tensor viewedAs(TensorMeta meta) const;
    /// All of the storage, as one dimension.
    Tensor wholeStorage() const;
    /// The same view of a copy of the storage.
    Tensor detached() const;

    /// A complex tensor has one more dimension, for its real and imaginary parts.
    Array read() const;
    /// Broadcasts, and rounds unless the dtype's epsilon is at most `exactUpTo`.
    void write(const Array& values, double exactUpTo = 0) const;

private:
    struct Storage {
        DType dtype;  ///< Never complex.
        std::vector<double> values;
        bool opaque = false;
    };

    Shape shapeOfParts() const;
    Shape offsets() const;

    TensorMeta meta_;
    std::shared_ptr<Storage> storage_;
};

}  // namespace fxlens::eval
