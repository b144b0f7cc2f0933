#include <algorithm>
#include <limits>
#include <numeric>
#include <utility>

#include "core/ops/meta/rules/Rules.h"

namespace fxlens::meta {
namespace {

/// More results than this are not worth a list.
constexpr std::int64_t kMaxPieces = 1 << 16;

Tensor viewOf(const Tensor& base, Sizes shape, Sizes stride) {
    return {base.dtype,  std::move(shape), std::move(stride),
            base.offset, base.device,      base.storage};
}

void advance(Tensor& tensor, std::size_t d, const Sym& steps) {
    if (tensor.offset) tensor.offset = *tensor.offset + steps * strides(tensor)[d];
}

bool isNegative(const Sym& index) {
    if (const auto constant = index.constant()) return *constant < 0;
    return minOf(index, 0) == index;
}

Tensor narrowed(Tensor tensor, std::size_t d, const Sym& start, const Sym& length) {
    requireRank(tensor, 1);
    require(length.constant().value_or(0) >= 0 &&
                (tensor.shape[d] - start - length).constant().value_or(0) >= 0,
            "{} items from {} exceed the size {}", length, start, tensor.shape[d]);
    advance(tensor, d, start);
    tensor.shape[d] = length;
    return tensor;
}

Result pieces(const Tensor& tensor, std::size_t d, const Sizes& lengths) {
    Results results;
    Sym start = 0;
    for (const Sym& length : lengths) {
        results.emplace_back(narrowed(tensor, d, start, length));
        start = start + length;
    }
    require(mayEqual(start, tensor.shape.at(d)), "the pieces {} do not add up to {}", lengths,
            tensor.shape[d]);
    return results;
}

std::size_t pieceCount(const Sym& count) {
    const auto constant = count.constant();
    if (!constant || *constant > kMaxPieces) throw Underivable();
    return static_cast<std::size_t>(std::max<std::int64_t>(*constant, 0));
}

Result evenPieces(const Tensor& tensor, std::size_t d, const Sym& length, std::size_t count) {
    Sizes lengths(std::max<std::size_t>(count, 1) - 1, length);
    lengths.push_back(tensor.shape[d] - length * static_cast<std::int64_t>(lengths.size()));
    return pieces(tensor, d, lengths);
}

Result split(In op) {
    const Tensor& self = op.self();
    requireRank(self, 1);
    const std::size_t d = op.dim("dim", rank(self));
    if (op[1].isSequence() || op.value(op[1]).list()) return pieces(self, d, op.sizes(1));
    const Sym length = op.size(1);
    if (is(self.shape[d], 0)) return Results{self};
    require(length.constant().value_or(1) > 0, "pieces of size {} are empty", length);
    // The number of pieces of a symbolic size is known only where the sizes are in proportion.
    const Sym whole = floorDiv(self.shape[d], length);
    const bool exact = whole * length == self.shape[d];
    return evenPieces(self, d, length, pieceCount(exact ? whole : ceilDiv(self.shape[d], length)));
}

Result chunk(In op) {
    const Tensor& self = op.self();
    requireRank(self, 1);
    const std::size_t d = op.dim("dim", rank(self));
    const std::int64_t chunks = op.integer("chunks");
    require(chunks > 0, "there cannot be {} chunks", chunks);
    const Sym length = ceilDiv(self.shape[d], chunks);
    const bool all = !length.constant() || is(length, 0);
    return evenPieces(self, d, length, pieceCount(all ? chunks : ceilDiv(self.shape[d], length)));
}

Result tensorSplit(In op) {
    const Tensor& self = op.self();
    requireRank(self, 1);
    const std::size_t d = op.dim("dim", rank(self));
    if (op.has("sections")) {
        const std::size_t count = pieceCount(op.size("sections"));
        Sizes lengths;
        for (auto i = static_cast<std::int64_t>(count); i-- > 0;)
            lengths.push_back(floorDiv(self.shape[d] + i, op.size("sections")));
        return pieces(self, d, lengths);
    }
    Results results;
    Sym start = 0;
    for (const Sym& end : op.sizes(1))
        results.emplace_back(sliced(self, d, std::exchange(start, end), end, 1));
    results.emplace_back(sliced(self, d, start, std::nullopt, 1));
    return results;
}

Result unbind(In op) {
    const Tensor& self = op.self();
    requireRank(self, 1);
    const std::size_t d = op.dim("dim", rank(self));
    Results results(pieceCount(self.shape[d]));
    for (std::size_t i = 0; i < results.size(); ++i)
        results[i] = selected(self, d, static_cast<std::int64_t>(i));
    return results;
}

Result squeeze(In op) {
    const Tensor& self = op.self();
    const Dims dims = op.dims(1, rank(self));
    Sizes shape, stride;
    for (std::size_t d = 0; d < rank(self); ++d) {
        if (is(self.shape[d], 1) && (!op.has(1) || std::ranges::count(dims, d) > 0)) continue;
        shape.push_back(self.shape[d]);
        stride.push_back(strides(self)[d]);
    }
    return viewOf(self, std::move(shape), std::move(stride));
}

Result moveDimensions(In op) {
    const std::size_t count = rank(op.self());
    const Dims from = op.dims(1, count), to = op.dims(2, count);
    require(from.size() == to.size(), "sources and destinations differ in number");
    if (count == 0) return op.self();
    Dims order(count, count);
    for (std::size_t i = 0; i < from.size(); ++i) order[to[i]] = from[i];
    for (std::size_t d = 0; d < count; ++d)
        if (std::ranges::count(from, d) == 0) *std::ranges::find(order, count) = d;
    return permuted(op.self(), order);
}

Result reversed(In op) {
    if (op.name() == "t" || op.name() == "t_") requireRank(op.self(), 0, 2);
    Dims order(rank(op.self()));
    std::iota(order.rbegin(), order.rend(), 0);
    return permuted(op.self(), order);
}

Result diagonal(In op) {
    Tensor self = op.self();
    const std::size_t a = op.dim("dim1", rank(self)), b = op.dim("dim2", rank(self));
    require(a != b, "a diagonal needs two different dimensions");
    const std::int64_t offset = op.integer("offset");
    const Sym length = maxOf(offset >= 0 ? minOf(self.shape[a], self.shape[b] - offset)
                                         : minOf(self.shape[a] + offset, self.shape[b]),
                             0);
    if (!is(length, 0)) advance(self, offset >= 0 ? b : a, Sym(offset) * (offset >= 0 ? 1 : -1));
    const auto rest = [&](const Sizes& sizes) {
        return without(without(sizes, std::max(a, b)), std::min(a, b));
    };
    const Sizes& stride = strides(self);
    return viewOf(self, rest(self.shape) + Sizes{length},
                  rest(stride) + Sizes{stride[a] + stride[b]});
}

Result unfold(In op) {
    const Tensor& self = op.self();
    const std::size_t d = op.dim(1, rank(self));
    const Sym size = op.size("size"), step = op.size("step");
    const Sym spare = sizeAt(self, op.integer(1)) - size;
    require(spare.constant().value_or(0) >= 0, "a window of {} exceeds {}", size, self.shape);
    const Sym stride = self.shape.empty() ? 1 : strides(self)[d];
    return viewOf(self, replaced(self.shape, d, floorDiv(spare, step) + 1) + Sizes{size},
                  replaced(strides(self), d, stride * step) + Sizes{stride});
}

Result asStrided(In op) {
    Tensor view = withStrides(viewOf(op.self(), op.sizes("size"), {}), op.sizes("stride"));
    if (op.has("storage_offset")) view.offset = op.size("storage_offset");
    return view;
}

Result slice(In op) {
    const auto bound = [&](const char* name) {
        return op.has(name) ? std::optional(op.size(name)) : std::nullopt;
    };
    return sliced(op.self(), op.dim("dim", rank(op.self())), bound("start"), bound("end"),
                  op.size("step"));
}

Result narrow(In op) {
    const std::size_t d = op.dim("dim", rank(op.self()));
    const Sym start = op.size("start");
    return narrowed(op.self(), d,
                    isNegative(start) ? start + sizeAt(op.self(), op.integer("dim")) : start,
                    op.size("length"));
}

Result broadcastTensors(In op) {
    const auto tensors = op.tensors(0);
    Sizes shape;
    for (const Tensor* tensor : tensors) shape = broadcast(shape, tensor->shape);
    Results results;
    for (const Tensor* tensor : tensors) results.emplace_back(expanded(*tensor, shape));
    return results;
}

Result meshgrid(In op) {
    auto tensors = op.tensors(0);
    const bool swapped = op.text("indexing") == "xy" && tensors.size() > 1;
    if (swapped) std::swap(tensors[0], tensors[1]);
    Sizes shape;
    for (const Tensor* tensor : tensors) shape.push_back(product(tensor->shape));
    Results results;
    for (const Tensor* tensor : tensors) {
        const Sym step = tensor->shape.empty() ? 1 : strides(*tensor)[0];
        results.emplace_back(
            viewOf(*tensor, shape, replaced(Sizes(shape.size(), 0), results.size(), step)));
    }
    if (swapped) std::swap(results[0], results[1]);
    return results;
}

Result broadcastInDim(In op) {
    const Sizes shape = op.sizes(1);
    const Dims dims = op.dims(2, shape.size());
    require(dims.size() == rank(op.self()), "each dimension needs a place in {}", shape);
    Tensor view = op.self();
    for (std::size_t d = 0; d < shape.size(); ++d)
        if (std::ranges::count(dims, d) == 0) view = unsqueezed(view, std::min(d, rank(view)));
    return expanded(view, shape);
}

}  // namespace

Tensor permuted(const Tensor& tensor, const Dims& order) {
    require(order.size() == rank(tensor), "a permutation of {} dimensions does not fit {}",
            order.size(), tensor.shape);
    Sizes shape(order.size()), stride(order.size());
    for (std::size_t i = 0; i < order.size(); ++i) {
        shape[i] = tensor.shape[order[i]];
        stride[i] = strides(tensor)[order[i]];
    }
    return viewOf(tensor, std::move(shape), std::move(stride));
}

Tensor transposed(Tensor tensor, std::int64_t a, std::int64_t b) {
    const std::size_t first = wrap(a, rank(tensor)), second = wrap(b, rank(tensor));
    if (first == second) return tensor;
    if (!tensor.stride) tensor.stride = contiguousStrides(tensor.shape);
    std::swap(tensor.shape[first], tensor.shape[second]);
    std::swap((*tensor.stride)[first], (*tensor.stride)[second]);
    return tensor;
}

Tensor unsqueezed(const Tensor& tensor, std::size_t d) {
    const Sym stride = d < rank(tensor) ? tensor.shape[d] * strides(tensor)[d] : 1;
    return viewOf(tensor, inserted(tensor.shape, d, 1), inserted(strides(tensor), d, stride));
}

Tensor selected(Tensor tensor, std::size_t d, const Sym& index) {
    requireRank(tensor, d + 1);
    const Sym position = isNegative(index) ? index + tensor.shape[d] : index;
    require(position.constant().value_or(0) >= 0 &&
                (tensor.shape[d] - position).constant().value_or(1) > 0,
            "the index {} is outside the size {}", index, tensor.shape[d]);
    advance(tensor, d, position);
    return viewOf(tensor, without(tensor.shape, d), without(strides(tensor), d));
}

Tensor sliced(Tensor tensor, std::size_t d, const std::optional<Sym>& start,
              const std::optional<Sym>& end, const Sym& step) {
    requireRank(tensor, d + 1);
    require(step.constant().value_or(1) > 0, "the step of a slice must be positive, not {}", step);
    const Sym& size = tensor.shape[d];
    // A symbolic bound is taken to lie inside the tensor, as PyTorch's guards nearly always say.
    const auto clamped = [&](const Sym& index) -> Sym {
        if (index.constant() >= std::numeric_limits<std::int32_t>::max() && !size.constant())
            return size;
        if (!index.constant())
            return isNegative(index) ? index + size : maxOf(index, size) == index ? size : index;
        return isNegative(index) ? maxOf(index + size, 0) : minOf(index, size);
    };
    const Sym from = start ? clamped(*start) : 0;
    Sym length = (end ? clamped(*end) : size) - from;
    if (length.constant() || (start && end && start->constant() && end->constant()))
        length = maxOf(length, 0);
    advance(tensor, d, from);
    tensor.shape[d] = ceilDiv(length, step);
    if (!is(step, 1)) tensor.stride = replaced(strides(tensor), d, strides(tensor)[d] * step);
    return tensor;
}

Tensor expanded(const Tensor& self, Sizes shape) {
    require(shape.size() >= rank(self), "{} cannot be expanded to {}", self.shape, shape);
    const std::size_t added = shape.size() - rank(self);
    Sizes stride(shape.size(), 0);
    for (std::size_t d = shape.size(); d-- > 0;) {
        if (d < added) {
            require(shape[d].constant().value_or(0) >= 0, "a new dimension needs a size: {}",
                    shape);
            if (is(shape[d], 1) && !self.shape.empty()) stride[d] = shape[d + 1] * stride[d + 1];
            continue;
        }
        const Sym& size = self.shape[d - added];
        if (is(shape[d], -1)) shape[d] = size;
        if (is(size, 1) && !is(shape[d], 1)) continue;
        require(mayEqual(size, shape[d]), "{} cannot be expanded to {}", self.shape, shape);
        stride[d] = strides(self)[d - added];
    }
    return viewOf(self, std::move(shape), std::move(stride));
}

RuleTable viewRules() {
    return {
        {"alias detach lift_fresh lift positive resolve_conj resolve_neg conj _conj _neg_view data "
         "prims.view_of _c10d_functional.wait_tensor",
         same},
        {"permute prims.transpose",
         [](In op) -> Result { return permuted(op.self(), op.dims(1, rank(op.self()))); }},
        {"transpose transpose_ swapaxes swapaxes_ swapdims swapdims_",
         [](In op) -> Result { return transposed(op.self(), op.integer(1), op.integer(2)); }},
        {"mT mH adjoint",
         [](In op) -> Result {
             return op.self().shape.empty() ? op.self() : transposed(op.self(), -2, -1);
         }},
        {"t t_ numpy_T matrix_H", reversed},
        {"movedim moveaxis", moveDimensions},
        {"unsqueeze unsqueeze_",
         [](In op) -> Result { return unsqueezed(op.self(), op.dim(1, rank(op.self()) + 1)); }},
        {"squeeze squeeze_ prims.squeeze", squeeze},
        {"expand broadcast_to", [](In op) -> Result { return expanded(op.self(), op.sizes(1)); }},
        {"expand_as", [](In op) -> Result { return expanded(op.self(), op.tensor(1).shape); }},
        {"broadcast_tensors", broadcastTensors},
        {"prims.broadcast_in_dim", broadcastInDim},
        {"meshgrid", meshgrid},
        {"select",
         [](In op) -> Result {
             return selected(op.self(), op.dim("dim", rank(op.self())), op.size("index"));
         }},
        {"slice", slice},
        {"narrow", narrow},
        {"split split_with_sizes unsafe_split unsafe_split_with_sizes", split},
        {"chunk unsafe_chunk", chunk},
        {"tensor_split", tensorSplit},
        {"unbind", unbind},
        {"diagonal linalg_diagonal", diagonal},
        {"unfold", unfold},
        {"as_strided as_strided_ prims.as_strided _reshape_alias", asStrided},
    };
}

}  // namespace fxlens::meta
