#include <algorithm>
#include <utility>

#include "core/ops/meta/rules/Rules.h"

namespace fxlens::meta {
namespace {

/// Fills in a size of -1, and checks the number of elements.
Sizes completed(const Sizes& from, Sizes shape) {
    Sym known = 1;
    Sym* open = nullptr;
    for (Sym& size : shape) {
        require(size.constant().value_or(0) >= (open ? 0 : -1), "{} is no valid shape", shape);
        if (is(size, -1))
            open = &size;
        else
            known = known * size;
    }
    const Sym count = product(from);
    const Sym missing = open && !is(known, 0) ? floorDiv(count, known) : 1;
    require(mayEqual(count, known * missing) && !(open && is(known, 0)),
            "the {} elements of {} do not fill the shape {}", count, from, shape);
    if (open) *open = missing;
    return shape;
}

Tensor viewed(const Tensor& tensor, Sizes requested) {
    Sizes shape = completed(tensor.shape, std::move(requested));
    auto stride = viewStrides(tensor, shape);
    // With symbols, PyTorch's guards may know of an equality that we do not.
    if (!stride && !(product(shape).constant() && product(tensor.shape).constant()) &&
        product(shape) != product(tensor.shape))
        throw Underivable();
    if (!stride)
        throw NeedsCopy(spelled(tensor.shape) + " with strides " + spelled(strides(tensor)) +
                        " cannot be viewed as " + spelled(shape) + "; reshape would copy it");
    return {tensor.dtype,  std::move(shape), std::move(stride),
            tensor.offset, tensor.device,    tensor.storage};
}

Result reshape(In op, Sizes shape) {
    op.mayCopy();
    return reshaped(op.self(), std::move(shape));
}

/// The same bytes as another dtype; the last dimension makes up for the difference in width.
Tensor reinterpreted(Tensor tensor, DType dtype) {
    const std::int64_t from = infoOf(tensor.dtype).bytes, to = infoOf(dtype).bytes;
    tensor.dtype = dtype;
    if (from == to) return tensor;
    requireRank(tensor, 1);
    const auto scale = [&](Sym& size) {
        const Sym bytes = size * from;
        size = floorDiv(bytes, to);
        require(mayEqual(size * to, bytes), "{} bytes are no whole number of {}", bytes, dtype);
    };
    Sizes stride = strides(tensor);
    require(mayEqual(stride.back(), 1), "the last stride of {} must be 1 to change the width",
            stride);
    std::for_each(stride.begin(), stride.end() - 1, scale);
    scale(tensor.shape.back());
    if (tensor.offset) scale(*tensor.offset);
    return withStrides(std::move(tensor), std::move(stride));
}

Tensor asReal(const Tensor& tensor) {
    require(isComplex(tensor.dtype), "{} is not complex", tensor.dtype);
    return reinterpreted(unsqueezed(tensor, rank(tensor)), realOf(tensor.dtype));
}

Result asComplex(In op) {
    const Tensor& self = op.self();
    require(mayEqual(sizeAt(self, -1), 2), "the last size of {} must be 2", self.shape);
    Tensor tensor = self;
    // The stride of a dimension of one item does not matter, and may be odd.
    for (std::size_t d = 0; d < rank(self); ++d)
        if (is(self.shape[d], 1)) tensor.stride = replaced(strides(tensor), d, 2);
    return selected(reinterpreted(tensor, complexOf(self.dtype)), rank(self) - 1, 0);
}

Result flatten(In op) {
    const Sizes& shape = op.self().shape;
    if (shape.empty() || !op.has("start_dim")) return reshape(op, {product(shape)});
    const std::size_t from = op.dim("start_dim", shape.size());
    const std::size_t to = op.dim("end_dim", shape.size()) + 1;
    require(from < to, "the first dimension comes after the last");
    return reshape(op, slice(shape, 0, from) + Sizes{product(slice(shape, from, to))} +
                           slice(shape, to, shape.size()));
}

Result unflatten(In op) {
    const Sizes& shape = op.self().shape;
    requireRank(op.self(), 1);
    const std::size_t d = op.dim("dim", shape.size());
    return viewed(op.self(), slice(shape, 0, d) + completed({shape[d]}, op.sizes("sizes")) +
                                 slice(shape, d + 1, shape.size()));
}

Result atLeast(In op) {
    const auto wanted = static_cast<std::size_t>(op.name()[op.name().size() - 2] - '0');
    Tensor tensor = op.self();
    while (rank(tensor) < wanted) tensor = unsqueezed(tensor, rank(tensor) == 2 ? 2 : 0);
    return tensor;
}

}  // namespace

Tensor reshaped(const Tensor& tensor, Sizes shape) {
    shape = completed(tensor.shape, std::move(shape));
    if (auto stride = viewStrides(tensor, shape))
        return {tensor.dtype,  std::move(shape), std::move(stride),
                tensor.offset, tensor.device,    tensor.storage};
    return inFormat(fresh(tensor, std::move(shape)), Format::Contiguous);
}

RuleTable reshapeRules() {
    return {
        {"view _unsafe_view", [](In op) -> Result { return viewed(op.self(), op.sizes(1)); }},
        {"view_copy",
         [](In op) -> Result {
             const Tensor& self = op.self();
             if (!op.has("dtype")) return fresh(self, completed(self.shape, op.sizes(1)));
             return freshLike(reinterpreted(self, op.dtype(self.dtype)), Format::Contiguous);
         }},
        {"view.dtype prims.view_of_dtype",
         [](In op) -> Result { return reinterpreted(op.self(), op.dtype(op.self().dtype)); }},
        {"view_as", [](In op) -> Result { return viewed(op.self(), op.tensor(1).shape); }},
        {"reshape", [](In op) { return reshape(op, op.sizes(1)); }},
        {"reshape_as", [](In op) { return reshape(op, op.tensor(1).shape); }},
        {"flatten", flatten},
        {"ravel",
         [](In op) -> Result {
             op.mayCopy();
             const Sizes shape{product(op.self().shape)};
             return isContiguous(op.self()) ? viewed(op.self(), shape) : fresh(op.self(), shape);
         }},
        {"unflatten", unflatten},
        {"atleast_1d atleast_2d atleast_3d", atLeast},
        {"view_as_real", [](In op) -> Result { return asReal(op.self()); }},
        {"view_as_complex", asComplex},
        {"real",
         [](In op) -> Result {
             return isComplex(op.self().dtype) ? selected(asReal(op.self()), rank(op.self()), 0)
                                               : op.self();
         }},
        {"imag", [](In op) -> Result { return selected(asReal(op.self()), rank(op.self()), 1); }},
        {"resize_ resize",
         [](In op) -> Result {
             Tensor tensor = op.name() == "resize" ? freshLike(op.self()) : op.self();
             if (std::exchange(tensor.shape, op.sizes("size")) == tensor.shape &&
                 !op.has("memory_format"))
                 return tensor;
             return inFormat(tensor, op.format(Format::Contiguous));
         }},
        {"set_ resize_as_", [](In) -> Result { return Value(); }},
    };
}

}  // namespace fxlens::meta
