#pragma once

#include <variant>

#include "core/base/Name.h"
#include "core/ir/DType.h"
#include "core/ir/Sym.h"

namespace fxlens {

/// A fake tensor. What the source does not give stays empty; it is never guessed.
struct TensorMeta {
    DType dtype = DType::Float32;
    Sizes shape;
    std::optional<Sizes> stride;
    std::optional<Sym> offset;
    Name device;
    std::optional<std::uint32_t> storage;  ///< Equal just where two tensors share storage.

    bool operator==(const TensorMeta&) const = default;
};

/// The strides of a row-major tensor.
Sizes contiguousStrides(const Sizes& shape);

/// What a node produces: unknown, a tensor, a symbolic scalar or a list. Immutable; cheap to copy.
class Value {
public:
    using List = std::vector<Value>;

    Value() = default;
    Value(TensorMeta tensor);
    Value(Sym scalar);
    Value(List items);

    const TensorMeta* tensor() const;
    const Sym* scalar() const;
    const List* list() const;
    bool isKnown() const { return tensor() || scalar() || list(); }

    /// The Python annotation, where it says more than the fields do: `torch.Tensor`, or
    /// `"DTensor(f32[8], S(0))"` with its quotes. Empty otherwise.
    std::string_view annotation() const;
    Value annotatedAs(std::string annotation) const;

    bool operator==(const Value& other) const;

private:
    struct Data;
    std::shared_ptr<const Data> data_;
};

}  // namespace fxlens
